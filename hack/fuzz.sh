#!/usr/bin/env bash
# Fuzzes each of the named targets, or all, for so many seconds. The targets are the folders of
# tests/fuzz/seeds. An input that finds something is kept in tests/fuzz/artifacts, and fails the run.
#
# Usage: hack/fuzz.sh [SECONDS] [TARGET...]
set -euo pipefail

root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
fuzz="$root/tests/fuzz"
export PATH="$PATH:$root/.tools/bin"

seconds=30
if [[ "${1:-}" =~ ^[1-9][0-9]*$ ]]; then
  seconds=$1
  shift
fi
cd "$fuzz/seeds"
targets=("$@")
if (($# == 0)); then
  targets=(*)
fi
for target in "${targets[@]}"; do
  if [[ ! -d "$target" ]]; then
    echo "There is no target $target; expected one of:" * >&2
    exit 2
  fi
done

if ! command -v cargo-fuzz >/dev/null; then
  echo "Installing cargo-fuzz into $root/.tools" >&2
  cargo install --quiet --locked --debug --root "$root/.tools" cargo-fuzz@0.13.2
fi

# Sanitizers need a nightly compiler, and the code that is fuzzed has no unsafe blocks. The dev
# profile has overflow checks and debug assertions.
cd "$fuzz"
cargo fuzz build --fuzz-dir . --target-dir target --sanitizer none --dev
fuzzer="target/$(rustc --print host-tuple)/debug/fuzzer"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
status=0
for target in "${targets[@]}"; do
  mkdir -p "corpus/$target" "artifacts/$target"
  log="artifacts/$target.log"
  if TMPDIR="$scratch" KWATT_FUZZ_TARGET="$target" "$fuzzer" "corpus/$target" "seeds/$target" \
    -max_total_time="$seconds" -max_len=8192 -dict=words.dict -timeout=20 -rss_limit_mb=2048 \
    -print_final_stats=1 -artifact_prefix="artifacts/$target/" </dev/null >"$log" 2>&1; then
    verdict="nothing found"
  else
    verdict="FOUND something: see tests/fuzz/$log"
    status=1
  fi
  printf '%-14s %9s inputs, %s\n' "$target" \
    "$(sed -n 's/^stat::number_of_executed_units: *//p' "$log")" "$verdict"
done
exit "$status"
