# Put the three secrets in .env first: see docs/operations.md.
x-labelsure: &labelsure
  build: .
  image: labelsure
  init: true
  restart: unless-stopped
  environment:
    LABELSURE_API_KEY: ${LABELSURE_API_KEY:?Set it in .env}
    LABELSURE_DATABASE_URL: postgresql://labelsure:${POSTGRES_PASSWORD:?Set it in .env}@postgres:5432/labelsure
    LABELSURE_BROKER_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis:6379/0
  # Any other LABELSURE_* or AWS_* setting is read from here.
  env_file: .env
  volumes:
    - data:/data
    - cache:/cache
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-worker: &worker
  <<: *labelsure
  command: [labelsure, worker]
  # Time to write a checkpoint and hand the job back.
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, labelsure, workers, --here]
    interval: 60s
    timeout: 20s
    start_period: 120s

services:
  api:
    <<: *labelsure
    command: [labelsure, serve, --host, 0.0.0.0, --port, "8000"]
    ports:
      - 127.0.0.1:${LABELSURE_PORT:-8000}:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/health")
      interval: 15s
      timeout: 5s
      start_period: 60s

  worker: *worker

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }

  migrate:
    <<: *labelsure
    command: [labelsure, migrate]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: labelsure
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, labelsure]
      interval: 5s
      retries: 12

  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --requirepass, "${REDIS_PASSWORD:?Set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in .env}
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s
      retries: 12

volumes:
  data:
  cache:
  postgres:
  redis:
