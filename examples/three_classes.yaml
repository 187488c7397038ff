# Does K-means find three simulated classes, and what does it do when K is too small or too large?
#
#   screeline sql --run three_classes "pivot (select k, cluster, value, n_rows from cluster_labels where method = 'kmeans') on value using sum(n_rows) order by k, cluster"
input:
  path: three_classes.csv
  labels: [group]
scale: none
stages: [pca, kmeans, stability, report]
kmeans:
  k: 2-4
