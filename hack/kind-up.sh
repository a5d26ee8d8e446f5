#!/usr/bin/env bash
# Makes the kind cluster NAME unless it exists, builds the image, and installs or upgrades the chart.
# Further arguments go to Helm.
set -euo pipefail
cd "$(dirname "$0")/.."

name=${1:?usage: $0 NAME [HELM ARGUMENT...]}
shift
context=kind-$name
image=localhost/kwatt:dev

for program in docker kind kubectl helm; do
  if ! command -v "$program" >/dev/null; then
    echo "$program is not on PATH. This needs docker, kind, kubectl and helm." >&2
    exit 1
  fi
done

if ! grep -qxF "$name" <<<"$(kind get clusters)"; then
  kind create cluster --name "$name" --config simcluster/kind.yaml --wait 3m
fi

# These tolerate every taint, so their pods would land on fake Nodes and count as load.
for daemons in kindnet kube-proxy; do
  kubectl --context "$context" --namespace kube-system patch daemonset "$daemons" --patch '
    spec: {template: {spec: {affinity: {nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [
        {key: type, operator: NotIn, values: [kwok]},
        {key: sim.joulie.io/cluster, operator: DoesNotExist}]}]}}}}}}'
done

# kindnet adds a route through each Node's address, and crashes if the kernel refuses one. This puts
# the addresses of the built-in kubelet's Nodes on the link.
docker exec "$name-control-plane" ip route replace 240.0.0.0/5 dev eth0

docker build --tag "$image" .
kind load docker-image --name "$name" "$image"

# The tag never changes, so the image's id is what replaces the pod after a new build.
id=$(docker image inspect --format '{{.Id}}' "$image")
helm upgrade --install kwatt charts/kwatt --kube-context "$context" \
  --namespace kwatt --create-namespace --wait \
  --set "image.repository=${image%:*},image.tag=${image#*:},podAnnotations.image-id=$id" "$@"
