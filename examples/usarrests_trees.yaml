# Which states group together under complete linkage, and does scaling change the answer?
#
#   screeline sql "select name, cluster, count(*) as states, min(id) as first_state from latest.assignments join latest.runs using (run_id) where name like 'usarrests_trees%' and k = 3 group by all order by all"
input:
  path: ../data/usarrests.csv
stages: [hierarchy, report]
hierarchy:
  linkages: [complete]
  k: 3
sweep:
  scale: [none, standard]
