# For "elastigres demo" on the same machine as Grafana. See docs/clients.md for a server with passwords and TLS.
apiVersion: 1

datasources:
  - name: elastigres
    uid: elastigres
    type: postgres
    url: 127.0.0.1:5432
    user: grafana
    editable: true
    jsonData:
      database: elastigres
      sslmode: disable
      postgresVersion: 1500
      timescaledb: false
