# One static binary, and the NVML library that it hands to agents, in an otherwise empty image.
FROM rust:1.95-slim-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    hack/build-static.sh release \
    && install -D -s -t /image target/release/kwatt target/release/libnvidia_ml.so \
    && install -m 644 LICENSE /image/LICENSE \
    && install -d -m 1777 /image/tmp

FROM scratch
LABEL org.opencontainers.image.title="kwatt" \
      org.opencontainers.image.description="A cluster power and scheduling simulator" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /image/ /
USER 65532:65532
EXPOSE 18080
ENTRYPOINT ["/kwatt"]
