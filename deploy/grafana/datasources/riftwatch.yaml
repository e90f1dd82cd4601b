# Written by `riftwatch grafana render`, which replaces any edit.
apiVersion: 1
datasources:
- name: Riftwatch Prometheus
  uid: riftwatch-prometheus
  type: prometheus
  access: proxy
  url: http://prometheus:9090
  jsonData:
    timeInterval: 15s
