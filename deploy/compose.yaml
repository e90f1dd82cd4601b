# Kafka, two workers, Prometheus and Grafana on one machine. Run `sh setup.sh` first.
name: riftwatch

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  cap_drop: [ALL]
  logging:
    driver: local

x-riftwatch: &riftwatch
  <<: *service
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true

x-riftwatch-environment: &riftwatch-environment
  RIFTWATCH_CONFIG: /mission/riftwatch.toml
  RIFTWATCH_KEY: ${RIFTWATCH_KEY:?run sh setup.sh first}

services:
  kafka:
    <<: *service
    image: apache/kafka:4.1.1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    stop_grace_period: 1m
    environment:
      CLUSTER_ID: cmlmdHdhdGNoLWthZmthMQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # Riftwatch creates its topics, each with the retention that it needs.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 30s
      timeout: 30s
      start_period: 2m

  worker:
    <<: *riftwatch
    deploy:
      replicas: 2
    environment: *riftwatch-environment
    volumes: ["./mission:/mission:ro", "cache:/cache"]
    depends_on:
      kafka:
        condition: service_healthy
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/health')"]
      interval: 15s
      timeout: 10s
      start_period: 2m

  # Any other command: docker compose run --rm tools publish /mission/events.csv
  tools:
    <<: *riftwatch
    profiles: [tools]
    restart: "no"
    command: [--help]
    environment:
      <<: *riftwatch-environment
      RIFTWATCH_GRAFANA_TOKEN: ${RIFTWATCH_GRAFANA_TOKEN:-}
    volumes: ["./mission:/mission:ro", "cache:/cache", "prometheus:/prometheus"]
    # Grafana is then on loopback, where its token may travel over http.
    network_mode: service:grafana

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.1
    command:
      - --config.file=/etc/prometheus/prometheus.yaml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=2y
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 15s
      timeout: 10s
      start_period: 2m

  # It waits for no other service: it is what tells you when they are down.
  grafana:
    <<: *service
    image: grafana/grafana:12.4.11
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/alerting:/etc/grafana/provisioning/alerting:ro
      - ./grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - grafana:/var/lib/grafana
    environment:
      RIFTWATCH_WEBHOOK_URL: ${RIFTWATCH_WEBHOOK_URL:?run sh setup.sh first}
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:?run sh setup.sh first}
      GF_SECURITY_SECRET_KEY: ${GRAFANA_SECRET_KEY:?run sh setup.sh first}
      GF_SERVER_ROOT_URL: ${GRAFANA_URL:-http://localhost:3000/}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/riftwatch/riftwatch-overview.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_SNAPSHOTS_EXTERNAL_ENABLED: "false"
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 15s
      timeout: 10s
      start_period: 2m

volumes:
  kafka:
  cache:
  prometheus:
  grafana:
