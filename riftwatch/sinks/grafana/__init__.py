"""Dashboards and alerting for Grafana, as provisioning files or through its API."""
