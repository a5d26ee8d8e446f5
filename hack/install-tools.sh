#!/usr/bin/env bash
# Installs the programs that the tests run, or with `lint` those that check the sources, into
# .tools/bin. A program that is already there, or on PATH, is left alone. The tests also get
# .tools/bin/python, which has the libraries that users read results, runs and GPUs with.
set -euo pipefail

tools="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/.tools"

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

# For what conda-forge lacks: takes the program $1 out of the Debian or Ubuntu packages that follow.
# They are only unpacked, which needs no root and starts no service.
unpack_from_debian() {
  local program=$1 prefix="$tools/envs/debian" downloads package
  is_missing "$program" || return 0
  echo "Unpacking $program into $tools" >&2
  mkdir -p "$prefix" "$tools/bin"
  downloads=$(mktemp -d)
  if ! (cd "$downloads" && apt-get download -qq -o APT::Sandbox::User=root "${@:2}"); then
    echo "Missing: $program. Put it on PATH or, on Debian or Ubuntu, run apt-get update." >&2
    exit 1
  fi
  for package in "$downloads"/*.deb; do
    dpkg -x "$package" "$prefix"
  done
  rm -r "$downloads"
  cat >"$tools/bin/$program" <<'WRAPPER'
#!/bin/sh
usr="${0%/*}/../envs/debian/usr"
export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$usr/lib/$(uname -m)-linux-gnu"
exec "$usr/bin/${0##*/}" "$@"
WRAPPER
  chmod +x "$tools/bin/$program"
}

# Older releases have promtool in the server's package.
package_of_promtool() {
  if apt-cache show promtool 2>/dev/null | grep '^Package:' >/dev/null; then
    echo promtool
  else
    echo prometheus
  fi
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
  )
  # evalys calls row_stack, which NumPy 2 has deprecated. pkg/nvml exports the functions of
  # this release of NVIDIA's header.
  install_python pandas pyarrow pyzmq evalys 'numpy<2.5' nvidia-ml-py opentelemetry-proto \
    nvidia-nvml-dev==13.5.79 schemathesis==4.32.5
  unpack_from_debian promtool "$(package_of_promtool)"
  unpack_from_debian prometheus-node-exporter prometheus-node-exporter
  unpack_from_debian powercap-info powercap-utils libpowercap0
  unpack_from_debian powercap-set powercap-utils libpowercap0
  ;;
lint)
  group="lint"
  wanted=(shellcheck:shellcheck ruff:ruff mypy:mypy actionlint:actionlint helm:kubernetes-helm)
  ;;
*)
  echo "usage: $0 [lint]" >&2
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
