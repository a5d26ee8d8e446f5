name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: Lint and test
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
          rustup default 1.95
      - name: Allow user namespaces, for kwatt exec
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
        env:
          # The runner comes with it, while Ubuntu's chromium is a snap that cannot read /tmp.
          CHROMIUM: google-chrome

  dist:
    name: Build the archive and the chart
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: azure/setup-helm@v4
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - run: make dist
      - name: Run the demo from the archive
        working-directory: ${{ runner.temp }}
        run: |
          tar -xzf "$GITHUB_WORKSPACE"/dist/*.tar.gz --strip-components 1
          bin/kwatt demo

  kind:
    name: Install into kind
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: azure/setup-helm@v4
      - uses: helm/kind-action@v1
        with:
          install_only: true
      - run: make kind-up
      - run: hack/smoke-test.sh --context kind-kwatt
      - name: Show what went wrong
        if: failure()
        run: |
          kubectl get nodes,pods,events --all-namespaces
          kubectl --namespace kwatt logs deployment/kwatt
