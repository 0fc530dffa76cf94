# From the repository's root:  docker build -f deploy/docker/Dockerfile -t picket:0.2.0 .
FROM debian:bookworm-slim AS build
WORKDIR /src
COPY deploy/install-deps.sh deploy/
RUN deploy/install-deps.sh build && apt-get install -y --no-install-recommends dpkg-dev file
COPY . .
RUN cmake -S . -B build && cmake --build build --target package --parallel "$(nproc)"

FROM debian:bookworm-slim
COPY --from=build /src/build/picket_*.deb /tmp/picket.deb
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /tmp/picket.deb \
    && rm -rf /tmp/picket.deb /var/lib/apt/lists/* \
    && groupadd --gid 10001 picket \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/picket --shell /usr/sbin/nologin picket \
    && install -d -o picket -g picket -m 0700 /var/lib/picket
COPY deploy/docker/picket.toml /etc/picket/picket.toml

# Kubernetes can enforce runAsNonRoot only for a numeric user.
USER 10001:10001
WORKDIR /var/lib/picket
VOLUME /var/lib/picket
EXPOSE 8080 8081
HEALTHCHECK --interval=10s CMD ["picket", "health"]
ENTRYPOINT ["picket"]
CMD ["serve", "--config", "/etc/picket/picket.toml"]
