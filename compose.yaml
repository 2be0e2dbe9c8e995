# NOT RUN: this file has never been started, for want of a Docker engine. `docker compose config` accepts it, and its
# commands were run by hand. See docs/deploying.md.
name: hardwon

x-hardwon: &hardwon
  build: .
  restart: unless-stopped
  # Requests and jobs in flight get a minute to finish.
  stop_grace_period: 70s
  depends_on:
    database:
      condition: service_healthy
  environment:
    HARDWON_DB: postgresql://hardwon@database/hardwon
    # Apart from the URL, a password needs no escaping.
    PGPASSWORD: ${DATABASE_PASSWORD:?Set DATABASE_PASSWORD, for example in a file named .env}
    # Passed on only where they are set.
    HARDWON_MODEL:
    HARDWON_BASE_URL:
    HARDWON_MODEL_API_KEY:
    OPENAI_API_KEY:
    ANTHROPIC_API_KEY:
    GOOGLE_API_KEY:

services:
  database:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    # Building an HNSW index in parallel needs more than Docker's 64 MB.
    shm_size: 1gb
    environment:
      POSTGRES_PASSWORD: ${SUPERUSER_PASSWORD:?Set SUPERUSER_PASSWORD, for example in a file named .env}
      DATABASE_PASSWORD: ${DATABASE_PASSWORD:?Set DATABASE_PASSWORD, for example in a file named .env}
    configs:
      - source: setup
        target: /docker-entrypoint-initdb.d/hardwon.sql
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      # Over TCP, which is closed until the set-up has run.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=hardwon]
      interval: 5s
      start_period: 60s

  server:
    <<: *hardwon
    deploy:
      replicas: 2
    # Each server takes one of these. Put a load balancer with TLS in front.
    ports:
      - 127.0.0.1:3000-3009:3000

  worker:
    <<: *hardwon
    # Name the apps whose trials it should run, as in [worker, desk].
    command: [worker]
    deploy:
      replicas: 2
    # It serves no HTTP. `hardwon doctor` counts the workers that are alive.
    healthcheck:
      disable: true

configs:
  setup:
    content: |
      \getenv password DATABASE_PASSWORD
      CREATE ROLE hardwon LOGIN PASSWORD :'password';
      CREATE DATABASE hardwon OWNER hardwon;
      \connect hardwon
      CREATE EXTENSION vector;

volumes:
  database:
