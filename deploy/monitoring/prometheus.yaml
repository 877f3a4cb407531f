# For a Prometheus in the namespace `monitoring`, which may list and watch the pods of the namespace `huntaway`.
global:
  scrape_interval: 30s
rule_files:
  - alerts.yaml
scrape_configs:
  - job_name: huntaway
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [huntaway]}
    relabel_configs:
      - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics, action: keep}
      - {source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_component], target_label: service}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: instance}
