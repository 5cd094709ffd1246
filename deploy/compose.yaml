# Relict on PostgreSQL. Put two secrets in deploy/.env, each from "openssl rand -hex 32":
#   POSTGRES_PASSWORD=...
#   RELICT_TOKEN=...
# Then: docker compose -f deploy/compose.yaml up --build --detach
name: relict

services:
  relict:
    build: ..
    environment:
      RELICT_DB: postgres://relict@postgres/relict
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in deploy/.env}
      # Needed until a token is stored. Remove it from .env afterwards.
      RELICT_TOKEN: ${RELICT_TOKEN:-}
      RELICT_ALLOW_HOST: ${RELICT_ALLOW_HOST:-}
    ports:
      # Plain HTTP stays on this machine. Put a TLS proxy in front for others.
      - 127.0.0.1:7420:7420
    depends_on:
      postgres:
        condition: service_healthy
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: relict
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in deploy/.env}
    volumes:
      - ledger:/var/lib/postgresql/data
    healthcheck:
      # By TCP, because the temporary server that initialises the database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=relict]
      interval: 5s
      retries: 12
    restart: unless-stopped

volumes:
  ledger:
