# Scrapes a gate that has admin = "127.0.0.1:8081". Add these entries to your own prometheus.yml.

rule_files:
  - postern-alerts.yml

scrape_configs:
  # The rule for a gate that is down goes by this name.
  - job_name: postern
    scrape_interval: 15s
    authorization:
      # A copy of metrics-secret from the gate's data folder, with mode 0640 and Prometheus's group.
      credentials_file: postern-metrics-secret
    static_configs:
      - targets: ["127.0.0.1:8081"]
