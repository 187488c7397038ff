# How well does a rank-M model recover hidden cells of the Boston table, and how does that change as more is hidden?
#
#   screeline sql "pivot (select fraction, rank, mse from latest.completion_grid join latest.runs using (run_id) where name = 'boston_grid' and method = 'hard') on rank using first(mse) order by fraction"
input:
  path: ../data/boston.csv
stages: [grid, pca, report]
grid:
  methods: [mean, hard, regularized]
  ranks: 1-8
  fractions: [0.05, 0.1, 0.15, 0.2, 0.25, 0.3]
  repeats: 10
