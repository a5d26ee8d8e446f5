#!/usr/bin/env bash
# Runs the script $1 in namespaces that are new, and so have a loopback interface that is still down.
set -euo pipefail

PATH=$PATH:/usr/sbin:/sbin ip link set lo up
mount --no-mtab --types tmpfs --read-only empty /sys

# This shell stays as process 1, to reap the servers that the script leaves running.
bash -euo pipefail "$1" &
wait $!
