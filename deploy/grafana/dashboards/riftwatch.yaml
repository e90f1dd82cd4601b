# Written by `riftwatch grafana render`, which replaces any edit.
apiVersion: 1
providers:
- name: riftwatch
  folder: Riftwatch
  type: file
  options:
    path: /etc/grafana/provisioning/dashboards/riftwatch
