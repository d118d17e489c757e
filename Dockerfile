FROM python:3.13-slim

WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY app app
COPY migrations migrations
RUN pip install --no-cache-dir -c constraints.txt .
RUN useradd --system --uid 10001 nbf && install -d -o nbf /data

USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=8)"]
CMD ["nbf-rating", "serve", "--host", "0.0.0.0", "--port", "8000"]
