# OpenSearch, elastigres and Grafana on one machine. See docs/operation.md.
#   ELASTIGRES_PASSWORD=... GRAFANA_PASSWORD=... docker compose up
name: elastigres

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']

services:
  # It asks for no password, so it has no published port and only elastigres shares its network.
  opensearch:
    <<: *confined
    image: opensearchproject/opensearch:2.19.1
    environment:
      discovery.type: single-node
      DISABLE_SECURITY_PLUGIN: 'true'
      DISABLE_INSTALL_DEMO_CONFIG: 'true'
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
    networks: [cluster]
    volumes: ['opensearch:/usr/share/opensearch/data']

  elastigres:
    <<: *confined
    build: .
    environment:
      ES_URL: http://opensearch:9200
      ELASTIGRES_PASSWORD: ${ELASTIGRES_PASSWORD:?choose a password for the SQL user "reader"}
    entrypoint: [sh, -ec]
    command:
      - |
        printenv ELASTIGRES_PASSWORD | node dist/cli/main.js user add reader --config "$$HOME/etc"
        exec node dist/cli/main.js serve --config "$$HOME/etc" --host 0.0.0.0 --tls required --monitor-port 9187
    ports: ['127.0.0.1:5432:5432']
    networks: [cluster, clients]
    depends_on: [opensearch]
    # Longer than the 20 s that running statements get.
    stop_grace_period: 30s
    healthcheck:
      test:
        - CMD
        - node
        - -e
        - "fetch('http://127.0.0.1:9187/health/ready').then(({ ok }) => process.exit(ok ? 0 : 1))"
      interval: 10s
      start_period: 2m

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for Grafana's user "admin"}
      ELASTIGRES_PASSWORD: ${ELASTIGRES_PASSWORD:-}
    configs:
      - source: data-source
        target: /etc/grafana/provisioning/datasources/elastigres.yaml
    ports: ['127.0.0.1:3000:3000']
    networks: [clients]
    volumes: ['grafana:/var/lib/grafana']
    depends_on: [elastigres]

configs:
  data-source:
    content: |
      apiVersion: 1
      datasources:
        - name: elastigres
          uid: elastigres
          type: postgres
          url: elastigres:5432
          user: reader
          secureJsonData:
            password: $$ELASTIGRES_PASSWORD
          jsonData:
            database: elastigres
            sslmode: require
            postgresVersion: 1500

networks:
  cluster:
    internal: true
  clients:

volumes:
  opensearch:
  grafana:
