#!/usr/bin/env bash
# Prints what deploy/kwatt.yaml should hold: the chart with its default values, and its namespace.
# Arguments go to `helm template`. `make manifests` writes the file.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PATH:$PWD/.tools/bin

# Versions of Helm differ in their blank lines.
objects=$(helm template kwatt charts/kwatt --namespace kwatt "$@" | sed '/^# Source: /d; /^$/d')

cat <<YAML
# Rendered from charts/kwatt by \`make manifests\`: do not edit. Apply deploy/crds first.
apiVersion: v1
kind: Namespace
metadata:
  name: kwatt
$objects
YAML
