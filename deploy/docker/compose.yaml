# Two nodes on one PostgreSQL ledger. docs/deploying.md says how to start them.
x-node: &node
  build:
    context: ../..
    dockerfile: deploy/docker/Dockerfile
  environment:
    PICKET_UPSTREAM: ${PICKET_UPSTREAM:?the URL of the API to protect}
    PICKET_LEDGER: postgresql://picket@postgres/picket
    PGPASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 24}
    OPERATOR_SECRET: ${OPERATOR_SECRET:?make one with openssl rand -hex 24}
    WORKER_SECRET: ${WORKER_SECRET:?make one with openssl rand -hex 24}
  volumes:
    - ./picket.toml:/etc/picket/picket.toml:ro
    - /var/tmp # spool_dir
  networks: [default, ledger]
  depends_on:
    postgres:
      condition: service_healthy
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 90s # longer than every route's `timeout`

services:
  picket-1:
    <<: *node
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:8081:8081"]

  picket-2:
    <<: *node
    ports: ["127.0.0.1:8090:8080", "127.0.0.1:8091:8081"]

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: picket
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 24}
    volumes:
      - ledger:/var/lib/postgresql/data
    networks: [ledger]
    healthcheck:
      # Over TCP, since the server that sets up a new database listens on a socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=picket]
      interval: 2s
      retries: 30
    restart: unless-stopped

networks:
  ledger:
    internal: true

volumes:
  ledger:
