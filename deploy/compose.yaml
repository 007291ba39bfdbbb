# Put EARWITNESS_URL and POSTGRES_PASSWORD in deploy/.env, and the certificate in deploy/tls/.
# docs/deployment.md has the steps.
name: earwitness

x-earwitness: &earwitness
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  environment:
    EARWITNESS_URL: ${EARWITNESS_URL:?the public address, like https://listen.example.org}
    EARWITNESS_PROXY: "*"  # port 8000 is not published, so only this file's containers reach it
    DATABASE_URL: postgresql://earwitness@postgres/earwitness
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?a long random password}
    REDIS_URL: redis://redis:6379/0
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

services:
  web:
    <<: *earwitness
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/health/')"]
      start_period: 60s

  worker:
    <<: *earwitness
    command: worker
    deploy:
      replicas: ${WORKERS:-2}

  proxy:
    image: nginx:stable
    restart: unless-stopped
    environment:
      UPSTREAM: web:8000
    ports:
      - "80:80"
      - "443:443"
    volumes:
      - ./nginx.conf:/etc/nginx/templates/default.conf.template:ro
      - ./tls:/etc/earwitness/tls:ro
    depends_on:
      web:
        condition: service_started
        restart: true  # nginx looks the server's address up only when it starts

  postgres:
    image: postgres:15
    restart: unless-stopped
    # By default, an error is logged with its statement and row, which may hold a listener's secret.
    command: postgres -c log_min_error_statement=panic -c log_error_verbosity=terse
    environment:
      POSTGRES_USER: earwitness
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, earwitness]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]  # it holds only hints; the database has the jobs

volumes:
  data:
  postgres:
