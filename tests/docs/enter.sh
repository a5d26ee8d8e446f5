#!/usr/bin/env bash
# Furnishes new namespaces, and runs the script $1 in them beside a copy of the examples.
set -euo pipefail

PATH=$PATH:/usr/sbin:/sbin ip link set lo up
mount --no-mtab --types tmpfs --read-only empty /sys

# Node trees are many small files, which a disk is slow to make and to delete.
mkdir ~/work
mount --no-mtab --types tmpfs work ~/work
cd "$(dirname "$0")/../.."
cp --recursive --parents charts deploy docs/examples simcluster ~/work
cd ~/work

# Left to itself, curl takes a 404 for a success.
printf '%s\n' fail no-progress-meter >~/.curlrc

# This shell stays as process 1, to reap the servers that the script leaves running.
SIM_DEBUG_PERSIST_DIR=$PWD/debug bash -euo pipefail "$1" &
wait $!
