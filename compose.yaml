# Put POSTGRES_PASSWORD=... (letters and digits) in a file named .env, then run: docker compose up
services:
  rating:
    build: .
    restart: unless-stopped
    stop_grace_period: 70s
    ports: ["127.0.0.1:8000:8000"]
    environment:
      NBF_DATABASE_URL: postgresql://nbf:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@database/nbf
      NBF_PUBLIC_URL: ${NBF_PUBLIC_URL:-}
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
