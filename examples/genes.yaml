# Do tissue samples split into healthy and diseased, and which genes tell them apart? Genes are in rows, with no header.
#
#   screeline sql --run genes "select method, ari from label_agreement where k = 2 order by method"
#   screeline sql --run genes "select feature as gene, loading from pca_loadings where component = 1 and feature_rank <= 10 order by feature_rank"
input:
  path: simulated_genes.csv
  transpose: true
  labels_file: simulated_samples.csv
stages: [pca, hierarchy, stability, report]
hierarchy:
  linkages: [complete, average, single]
  metric: correlation
