PROFILE := release
BUILT := $(or $(CARGO_TARGET_DIR),target)/$(PROFILE:dev=debug)
KWATT := $(BUILT)/kwatt
PYTHON := python3 -B
KIND_CLUSTER ?= kwatt
NEEDS_DATA = $(if $(DATA),,$(error give the folder of reference data: make $@ DATA=<folder>))

# Programs that hack/install-tools.sh has installed.
export PATH := $(PATH):$(CURDIR)/.tools/bin

.PHONY: build demo test lint bench conformance

build:
	cargo build --profile $(PROFILE) --locked

demo: build
	$(KWATT) demo

test:
	hack/install-tools.sh
	cargo test --workspace --locked

lint:
	hack/install-tools.sh lint
	cargo fmt --all --check
	rustfmt --check --edition 2024 tests/fuzz/main.rs
	cargo clippy --workspace --all-targets --locked -- -D warnings
	shellcheck .ci/run hack/*.sh $(wildcard docs/examples/*.sh tests/*/*.sh tests/*/*/*.sh)
	actionlint .github/workflows/*.yaml
	helm lint --strict --quiet charts/kwatt
	ruff check .
	ruff format --check .
	mypy --strict --cache-dir target/mypy hack $(wildcard docs/examples/*.py tests/*/*.py)

.PHONY: fuzz

fuzz:
	hack/fuzz.sh $(FUZZ_SECONDS) $(TARGETS)

.PHONY: dist archive chart

dist: archive chart

archive:
	hack/build-static.sh $(PROFILE)
	hack/pack.sh $(KWATT) $(BUILT)/libnvidia_ml.so dist

chart:
	hack/install-tools.sh chart
	helm package charts/kwatt --destination dist

.PHONY: manifests kind-up kind-down

manifests:
	manifests=$$(hack/render-manifests.sh) && printf '%s\n' "$$manifests" >deploy/kwatt.yaml
	cp deploy/grafana/kwatt.json charts/kwatt/files/grafana.json

kind-up:
	hack/kind-up.sh "$(KIND_CLUSTER)" $(HELM_ARGS)

kind-down:
	kind delete cluster --name "$(KIND_CLUSTER)"

bench: build
	$(NEEDS_DATA)
	$(if $(ROWS),true,$(MAKE) bench-emulate); missed=$$?; \
	$(PYTHON) hack/bench.py $(KWATT) "$(DATA)" $(ROWS) && exit $$missed

.PHONY: bench-emulate bench-live
bench-emulate: build
	cargo build --profile $(PROFILE) --locked --example replace_files
	$(PYTHON) hack/bench_emulate.py $(KWATT) $(FLAGS)

bench-live: build
	hack/install-tools.sh
	$(PYTHON) hack/bench_live.py $(KWATT) $(FLAGS)

conformance: build
	$(NEEDS_DATA)
	$(PYTHON) hack/conformance.py $(KWATT) "$(DATA)"
