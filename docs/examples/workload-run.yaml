# Four pods on the Nodes of cluster-spec.yaml. They take 90 simulated seconds.
apiVersion: sim.joulie.io/v1alpha1
kind: WorkloadRun
metadata:
  name: first
spec:
  trace:
    inline: |
      {"type":"job","jobId":"prepare","podTemplate":{"requests":{"cpu":"32"}},"work":{"cpuUnits":960}}
      {"type":"job","jobId":"solve","submitTimeOffsetSec":10,"podTemplate":{"requests":{"cpu":"64"}},"work":{"cpuUnits":3840}}
      {"type":"job","jobId":"train-0","workloadId":"train","gang":true,"submitTimeOffsetSec":30,"podTemplate":{"requests":{"cpu":"4","nvidia.com/gpu":"2"}},"work":{"cpuUnits":240,"gpuUnits":120}}
      {"type":"job","jobId":"train-1","workloadId":"train","gang":true,"submitTimeOffsetSec":30,"podTemplate":{"requests":{"cpu":"4","nvidia.com/gpu":"2"}},"work":{"cpuUnits":240,"gpuUnits":120}}
  options:
    nodeSelector:
      sim.joulie.io/cluster: lab
    tolerations:
      - {key: kwok.x-k8s.io/node, operator: Exists}
      - {key: nvidia.com/gpu, operator: Exists}
