#!/usr/bin/env bash
# Runs a static kwatt from the chart in a real pod, under a real kubelet, without Docker.
# Needs root, Debian 12, cgroup v1, and the programs of hack/install-tools.sh.
set -euo pipefail

repo=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=hack/real-pod-cluster.sh
source "$repo/hack/real-pod-cluster.sh"

# The namespace refuses any pod that is less than locked down.
install_the_chart() {
  kubectl create namespace sim
  kubectl label namespace sim pod-security.kubernetes.io/enforce=restricted
  helm install kwatt "$repo/charts/kwatt" --namespace sim --wait --timeout 3m >/dev/null
  [[ $(pod '{.spec.nodeName}') == "$real_node" ]] || fail "the pod is not on the real node"
  [[ $(kubectl --namespace sim get lease kwatt --output 'jsonpath={.spec.holderIdentity}') == \
    "$(pod '{.metadata.name}')"* ]] || fail "the pod does not hold the Lease"
}

run_a_job() {
  "$repo/hack/smoke-test.sh"
  wait_for "the Service answers" request /state/kwatt-gpu-0 --fail
  ! request "/state/$real_node" --fail >/dev/null || fail "the real node is simulated"
  check_log
}

upgrade_to_a_volume_and_a_token() {
  mkdir "$work/volume"
  kubectl create --filename - <<YAML
apiVersion: v1
kind: PersistentVolume
metadata: {name: state}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  local: {path: $work/volume}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [$real_node]}]
YAML
  helm upgrade kwatt "$repo/charts/kwatt" --namespace sim --wait --timeout 3m \
    --set state.enabled=true,auth.token=open-sesame,service.name=joulie-telemetry-sim >/dev/null
  service=joulie-telemetry-sim

  local cap=(/control/kwatt-gpu-0 --json '{"action": "gpu.set_power_cap_watts", "capWatts": 400}')
  wait_for "the token is taken" request "${cap[@]}" --fail --oauth2-bearer open-sesame
  [[ $(request "${cap[@]}" --output /dev/null --write-out '%{http_code}') == 401 ]] ||
    fail "a cap without the token is not refused"
}

resume_in_a_new_pod() {
  local before after
  "$repo/hack/smoke-test.sh"
  check_log
  before=$(joules)
  kubectl --namespace sim delete pods --all
  wait_for "the new pod answers" request /readyz --fail
  after=$(joules)
  echo "Energy before and after: $before J, $after J"
  awk "BEGIN { exit !($before > 0 && $after >= $before) }" || fail "the energy counter fell"
  check_log
}

uninstall() {
  helm uninstall kwatt --namespace sim --wait --timeout 3m
  kubectl wait nodes --selector sim.joulie.io/cluster --for delete --timeout 3m
  kubectl get node "$real_node"
}

pod() {
  kubectl --namespace sim get pods --output "jsonpath={range .items[*]}$1{end}"
}

# Calls a path of the Service, by its cluster address. Further arguments go to curl.
request() {
  local address
  address=$(kubectl --namespace sim get service "$service" --output 'jsonpath={.spec.clusterIP}')
  curl --silent --max-time 5 "http://$address$1" "${@:2}"
}

joules() {
  request /debug/energy --fail | jq --exit-status .totalJoules
}

check_log() {
  kubectl --namespace sim logs deployment/kwatt >"$work/logs/kwatt.log"
  ! grep -iE 'forbidden|read-only file system|permission denied' "$work/logs/kwatt.log" ||
    fail "kwatt was refused something"
  [[ $(pod '{.status.containerStatuses[0].restartCount}') == 0 ]] || fail "kwatt has crashed"
}

if [[ ${1:-} == --isolated ]]; then
  work=$2
  service=kwatt
  start_cluster
  for step in install_the_chart run_a_job upgrade_to_a_volume_and_a_token resume_in_a_new_pod \
    uninstall; do
    echo "== ${step//_/ }"
    "$step"
  done
  echo "Passed."
else
  [[ $# == 1 && -f $1 ]] || fail "usage: $0 STATIC_BINARY"
  check_machine
  work=$(mktemp -d /tmp/kwatt-pod.XXXXXX)
  trap clean_up EXIT
  unpack_programs
  make_images "$1" "localhost/kwatt:$(sed -n 's/^appVersion: "\(.*\)"/\1/p' "$repo/charts/kwatt/Chart.yaml")"
  run_isolated "$repo/hack/real-pod-test.sh" --isolated "$work"
fi
