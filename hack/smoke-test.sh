#!/usr/bin/env bash
# Runs a small Job on the Nodes of a bare `helm install`, and checks that it drew energy.
# Arguments go to kubectl, such as --context kind-kwatt.
set -euo pipefail

kubectl=(kubectl --namespace default "$@")

job=$(
  "${kubectl[@]}" create --output name --filename - <<'YAML'
apiVersion: batch/v1
kind: Job
metadata: {generateName: smoke-}
spec:
  completions: 2
  parallelism: 2
  template:
    metadata:
      annotations: {sim.joulie.io/duration: 3s}
    spec:
      restartPolicy: Never
      nodeSelector: {sim.joulie.io/cluster: kwatt}
      tolerations: [{key: kwok.x-k8s.io/node, operator: Exists}]
      containers:
        - name: work
          image: never-pulled
          resources: {requests: {cpu: 8}}
YAML
)
trap '"${kubectl[@]}" delete "$job"' EXIT

"${kubectl[@]}" wait "$job" --for condition=Complete --timeout 3m
joules=$("${kubectl[@]}" get pods --selector "job-name=${job#*/}" \
  --output 'jsonpath={.items[*].metadata.annotations.sim\.joulie\.io/energy-joules}')
echo "Its pods drew, in joules: $joules"
awk '{ exit !(NF == 2 && $1 > 0 && $2 > 0) }' <<<"$joules"
