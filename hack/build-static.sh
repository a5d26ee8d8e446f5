#!/usr/bin/env bash
# Builds a static kwatt and the NVML library, for the archive and the image. They land where
# `cargo build --profile PROFILE` puts them, and share all but their last step with that build.
set -euo pipefail
cd "$(dirname "$0")/.."

flags=(--locked --profile "${1:?usage: $0 PROFILE}")

# In RUSTFLAGS, the feature would have every crate compiled again. Only the link needs it.
cargo rustc "${flags[@]}" --package kwatt --bin kwatt -- -C target-feature=+crt-static
# This cannot be static: it uses the C library of the agent that loads it.
cargo build "${flags[@]}" --package kwatt-nvml
