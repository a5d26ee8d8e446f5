#!/usr/bin/env bash
# Installs the programs that the tests run into .tools/bin; with `lint`, those that check the
# sources, and with `chart`, Helm. A program that is already there, or on PATH, is left alone. The
# tests also get .tools/bin/python, with the libraries that users read results, runs and GPUs with.
set -euo pipefail

tools="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/.tools"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

install_python() {
  local installed="$tools/envs/python/installed.txt"
  if [[ -x "$tools/bin/python" && -f "$installed" && "$(<"$installed")" == "$*" ]]; then
    return
  fi
  echo "Installing a Python with $* into $tools" >&2
  if [[ ! -x "$tools/bin/python" ]]; then
    python3 -m venv --clear "$tools/envs/python"
  fi
  "$tools/envs/python/bin/python" -m pip install --quiet --disable-pip-version-check \
    --only-binary :all: --no-compile "$@"
  echo "$*" >"$installed"

  # Through a link, Python would not find its environment.
  mkdir -p "$tools/bin"
  cat >"$tools/bin/python" <<'WRAPPER'
#!/bin/sh
exec "${0%/*}/../envs/python/bin/python" "$@"
WRAPPER
  chmod +x "$tools/bin/python"
}

is_missing() {
  ! command -v "$1" >/dev/null && [[ ! -x "$tools/bin/$1" ]]
}

# What only the system's packages can give. Without this, a test would say so after a long build.
check_prerequisites() {
  local entry missing=()
  for entry in cc:build-essential "${CHROMIUM:-chromium}:chromium" fusermount3:fuse3 ip:iproute2 \
    openssl:openssl; do
    ! is_missing "${entry%:*}" || missing+=("${entry##*:}")
  done
  if [[ ! -x "$tools/bin/python" ]] &&
    ! python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
    missing+=(python3-venv)
  fi
  if ((${#missing[@]} > 0)); then
    echo "The tests need more programs. On Debian: apt install ${missing[*]}" >&2
    echo "Python must be 3.10 or newer, and CHROMIUM may name Chrome instead." >&2
    exit 1
  fi
}

# With package lists of our own, since the system's may be absent or old, and only root renews them.
apt=(-o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch" -o APT::Sandbox::User=root)

# Older releases have promtool in the server's package.
packages_of() {
  case $1 in
  promtool) apt-cache "${apt[@]}" pkgnames promtool | grep -x promtool || echo prometheus ;;
  powercap-*) printf '%s\n' powercap-utils libpowercap0 ;;
  *) echo "$1" ;;
  esac
}

# For what conda-forge lacks: takes the program $1 out of Debian's or Ubuntu's packages. They are
# only unpacked, which needs no root and starts no service.
unpack_from_debian() {
  local program=$1 prefix="$tools/envs/debian" package
  is_missing "$program" || return 0
  if ! command -v apt-get >/dev/null; then
    echo "Missing: $program. Put it on PATH: it is installed only on Debian and Ubuntu." >&2
    exit 1
  fi
  echo "Unpacking $program into $tools" >&2
  if [[ ! -d "$scratch/lists" ]]; then
    mkdir -p "$scratch/lists/partial"
    # A source that fails may not be the one that is needed.
    apt-get "${apt[@]}" update -qq || true
  fi
  mkdir -p "$prefix" "$tools/bin"
  for package in $(packages_of "$program"); do
    (cd "$scratch" && apt-get "${apt[@]}" download -qq "$package")
    dpkg -x "$scratch/${package}_"*.deb "$prefix"
  done
  cat >"$tools/bin/$program" <<'WRAPPER'
#!/bin/sh
usr="${0%/*}/../envs/debian/usr"
export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$usr/lib/$(uname -m)-linux-gnu"
exec "$usr/bin/${0##*/}" "$@"
WRAPPER
  chmod +x "$tools/bin/$program"
}

# Each entry is PROGRAM:PACKAGE.
case "$*" in
"")
  group="test"
  wanted=(
    etcd:etcd
    kube-apiserver:kubernetes-server
    kube-controller-manager:kubernetes-server
    kube-scheduler:kubernetes-server
    kubectl:kubernetes-client
    helm:kubernetes-helm
    prometheus:prometheus
    curl:curl
    jq:jq
  )
  check_prerequisites
  # evalys calls row_stack, which NumPy 2 has deprecated. pkg/nvml exports the functions of
  # this release of NVIDIA's header.
  install_python pandas pyarrow pyzmq evalys 'numpy<2.5' nvidia-ml-py opentelemetry-proto \
    nvidia-nvml-dev==13.5.79 schemathesis==4.32.5
  for program in promtool prometheus-node-exporter powercap-info powercap-set; do
    unpack_from_debian "$program"
  done
  ;;
lint)
  group="lint"
  wanted=(shellcheck:shellcheck ruff:ruff mypy:mypy actionlint:actionlint helm:kubernetes-helm)
  ;;
chart)
  group="lint"
  wanted=(helm:kubernetes-helm)
  ;;
*)
  echo "usage: $0 [lint|chart]" >&2
  exit 2
  ;;
esac

programs=()
packages=()
for entry in "${wanted[@]}"; do
  program="${entry%%:*}"
  if is_missing "$program"; then
    programs+=("$program")
    packages+=("${entry#*:}")
  fi
done
if ((${#programs[@]} == 0)); then
  exit 0
fi

if ! command -v micromamba >/dev/null; then
  cat >&2 <<MESSAGE
Missing: ${programs[*]}.
Put them on PATH, or install micromamba and run this again. To get micromamba, use your package
manager (brew install micromamba) or see
https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html
MESSAGE
  exit 1
fi

# `create` would empty an environment that earlier links still point into.
prefix="$tools/envs/$group"
verb="create"
if [[ -d "$prefix/conda-meta" ]]; then
  verb="install"
fi
echo "Installing ${programs[*]} into $tools" >&2
micromamba "$verb" -y -q -p "$prefix" --override-channels -c conda-forge "${packages[@]}"

mkdir -p "$tools/bin"
for program in "${programs[@]}"; do
  if [[ ! -x "$prefix/bin/$program" ]]; then
    echo "The installed packages have no $program. Put it on PATH." >&2
    exit 1
  fi
  ln -sf "../envs/$group/bin/$program" "$tools/bin/$program"
done
