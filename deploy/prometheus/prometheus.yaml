# Grafana does the alerting here, so riftwatch-rules.yaml is not loaded.
global:
  scrape_interval: 15s

scrape_configs:
  # The dashboards and rules rely on this job's name.
  - job_name: riftwatch
    # The service's name resolves to every worker, however many there are.
    dns_sd_configs:
      - names: [worker]
        type: A
        port: 9464
        refresh_interval: 15s
