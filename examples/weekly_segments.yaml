# Which segments do the customers fall into? The contract under `input` fails a run on a file that has changed shape.
#
#   screeline sql --run weekly_segments "pivot (select cluster, feature, mean from cluster_profiles where method = 'kmeans') on feature using first(mean) order by cluster"
input:
  path: simulated_customers.csv
  id: customer_id
  features: [visits, basket, days_since_visit, discount_share]
  labels: []
  header: true
  separator: ","
  decimal: .
  encoding: utf-8
  types: {customer_id: text, visits: number, basket: number, days_since_visit: number, discount_share: number}
  ranges: {visits: [0, null], basket: [0, null], days_since_visit: [0, 365], discount_share: [0, 1]}
  max_missing: 0.1
log: [visits, basket, days_since_visit]
stages: [pca, kmeans, stability, report]
kmeans:
  k: 3
