# What are the principal components of crime in the 50 states, and how much variance does each explain?
#
#   screeline sql --run usarrests_pca "pivot (select component, pve, feature, loading from pca_loadings join pca_variance using (run_id, component)) on feature using first(loading) order by component"
input:
  path: ../data/usarrests.csv
stages: [pca, stability, report]
