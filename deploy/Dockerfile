# Build from the repository's root: docker build -f deploy/Dockerfile .
FROM prom/prometheus:v3.5.1 AS prometheus

# The full image has a compiler, for a platform on which a dependency has no wheel.
FROM python:3.11.14-bookworm AS build
COPY . /source
RUN python -m venv /opt/riftwatch \
    && /opt/riftwatch/bin/pip install --no-cache-dir -c /source/constraints.txt "/source[grafana]"

FROM python:3.11.14-slim-bookworm
COPY --from=build /opt/riftwatch /opt/riftwatch
COPY --from=prometheus /bin/promtool /usr/local/bin/promtool
RUN install -d -o 65534 -g 65534 /cache
ENV PATH=/opt/riftwatch/bin:$PATH \
    HOME=/cache \
    XDG_CACHE_HOME=/cache \
    NUMBA_CACHE_DIR=/cache/numba \
    PYTHONUNBUFFERED=1
# Prometheus runs as this user too, and so owns what `riftwatch backfill` writes.
USER 65534:65534
WORKDIR /cache
EXPOSE 9464
ENTRYPOINT ["riftwatch"]
CMD ["worker"]
