KWATT := $(or $(CARGO_TARGET_DIR),target)/release/kwatt
PYTHON := python3 -B
NEEDS_DATA = $(if $(DATA),,$(error give the folder of reference data: make $@ DATA=<folder>))

# Programs that hack/install-tools.sh has installed.
export PATH := $(PATH):$(CURDIR)/.tools/bin

.PHONY: build demo test lint bench conformance

build:
	cargo build --release --locked

demo: build
	$(KWATT) demo

test:
	hack/install-tools.sh
	cargo test --workspace --locked

lint:
	hack/install-tools.sh lint
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	shellcheck .ci/run hack/*.sh
	ruff check .
	ruff format --check .
	mypy --strict --cache-dir target/mypy hack

bench: build
	$(NEEDS_DATA)
	$(PYTHON) hack/bench.py $(KWATT) "$(DATA)"

.PHONY: bench-live
bench-live: build
	hack/install-tools.sh
	$(PYTHON) hack/bench_live.py $(KWATT) $(FLAGS)

conformance: build
	$(NEEDS_DATA)
	$(PYTHON) hack/conformance.py $(KWATT) "$(DATA)"
