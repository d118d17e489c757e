# Put POSTGRES_PASSWORD=... (letters and digits) and any NBF_ settings in a file named .env, then run: docker compose up
services:
  rating:
    build: .
    restart: unless-stopped
    stop_grace_period: 70s
    ports: ["127.0.0.1:8000:8000"]
    environment:
      NBF_DATABASE_URL: postgresql://nbf:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@database/nbf
      NBF_BACKUP_FOLDER: ${NBF_BACKUP_FOLDER:-}
      NBF_HOST: ${NBF_HOST:-}
      NBF_PORT: ${NBF_PORT:-}
      NBF_PUBLIC_URL: ${NBF_PUBLIC_URL:-}
      NBF_START_RATING: ${NBF_START_RATING:-}
      NBF_MIN_MATCHES: ${NBF_MIN_MATCHES:-}
      NBF_ACTIVE_YEARS: ${NBF_ACTIVE_YEARS:-}
      NBF_SUBMISSION_DAYS: ${NBF_SUBMISSION_DAYS:-}
      NBF_REPORT_DAYS: ${NBF_REPORT_DAYS:-}
      NBF_MAX_PENDING: ${NBF_MAX_PENDING:-}
      NBF_SESSION_HOURS: ${NBF_SESSION_HOURS:-}
      NBF_LOCK_WAIT_SECONDS: ${NBF_LOCK_WAIT_SECONDS:-}
      NBF_COSTLY_LIMIT: ${NBF_COSTLY_LIMIT:-}
      NBF_CACHE_MEGABYTES: ${NBF_CACHE_MEGABYTES:-}
      NBF_HELPER: ${NBF_HELPER:-}
      NBF_REQUEST_LOG: ${NBF_REQUEST_LOG:-}
      NBF_DEMO: ${NBF_DEMO:-}
      # The port is open to this machine alone, whose proxy arrives from Docker's private network.
      FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-10.0.0.0/8,172.16.0.0/12,192.168.0.0/16}
    volumes: ["data:/data"]
    depends_on:
      database: {condition: service_healthy}

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: nbf
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "nbf"]
      interval: 5s
      retries: 12

volumes:
  data:
  database:
