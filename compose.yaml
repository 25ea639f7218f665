# PostgreSQL, two nodes, and an agent that hosts the example game, all on this machine's loopback.
# docs/guides/deployment.md has the commands.
x-muster: &muster
  image: muster
  environment:
    MUSTER_DATABASE_URL: postgres://muster:${POSTGRES_PASSWORD:?set it in .env}@postgres/muster
  read_only: true
  cap_drop: [ALL]

x-node: &node
  <<: *muster
  command: serve
  restart: unless-stopped
  stop_grace_period: 20s
  depends_on:
    apply: {condition: service_completed_successfully}

services:
  postgres:
    image: ${POSTGRES_IMAGE:-postgres:17}
    environment:
      POSTGRES_USER: muster
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      POSTGRES_DB: muster
      # The image's default differs between versions 17 and 18, and 18 rejects a volume at the older path.
      PGDATA: /pgdata
    volumes: [database:/pgdata]
    restart: unless-stopped
    healthcheck: {test: [CMD, pg_isready, --host=127.0.0.1, --username=muster], interval: 2s, retries: 60}

  migrate:
    <<: *muster
    build:
      context: .
      args: {GO_IMAGE: "${GO_IMAGE:-golang:1.26}"}
    command: migrate
    depends_on:
      postgres: {condition: service_healthy}

  apply:
    <<: *muster
    command: apply /muster.yaml
    volumes: [./muster.yaml:/muster.yaml:ro]
    depends_on:
      migrate: {condition: service_completed_successfully}

  node1:
    <<: *node
    ports: ["127.0.0.1:8080:8080"]

  node2:
    <<: *node
    ports: ["127.0.0.1:8081:8080"]

  # Players reach game servers at the machine's own address, so the agent shares its network.
  agent:
    <<: *muster
    network_mode: host
    init: true
    environment:
      MUSTER_URL: http://127.0.0.1:8080
      MUSTER_API_KEY: ${MUSTER_FLEET_KEY:-}
    command: >-
      agent --fleet arena --datacenter fra --host 127.0.0.1 --slots 20 --ports 7777-7800 --dir /var/lib/muster --drain-timeout 20s
      -- /usr/bin/muster examplegame --listen 127.0.0.1:{port}
    volumes: [agent:/var/lib/muster]
    restart: unless-stopped
    stop_grace_period: 35s
    depends_on: [node1]

volumes:
  database:
  agent:
