apiVersion: 1

providers:
  - name: elastigres
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards
