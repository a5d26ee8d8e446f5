# One static binary, and the NVML library that it hands to agents, in an otherwise empty image.
FROM rust:1.95-slim-bookworm AS build
WORKDIR /src
COPY . .
# Without --target, the flag would also apply to procedural macros, which cannot be static.
# Nor can the library, which uses the C library of the agent that loads it.
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    target="$(rustc --print host-tuple)" \
    && RUSTFLAGS="-C target-feature=+crt-static -C strip=symbols" \
       cargo build --release --locked --target "$target" --package kwatt \
    && RUSTFLAGS="-C strip=symbols" cargo build --release --locked --package kwatt-nvml \
    && install -D "target/$target/release/kwatt" /image/kwatt \
    && install target/release/libnvidia_ml.so /image/libnvidia_ml.so \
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
