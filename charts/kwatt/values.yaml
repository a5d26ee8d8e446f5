# docs/reference/chart.md explains these values, and values.schema.json checks them.

image:
  # No registry has this image: build it from the Dockerfile.
  repository: localhost/kwatt
  # Empty is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The name of the chart's objects, if not kwatt.
nameOverride: ""

# One replica works. Any other waits for the Lease, and is not ready meanwhile.
replicas: 1

# Who keeps fake Nodes Ready and ends their pods: builtin, or a kwok that you install.
kubelet: builtin
# Simulated seconds per second.
speed: 1
# none, static or queue-aware.
powerPolicy: none

# The ClusterSpec that comes with the release.
cluster:
  enabled: true
  name: kwatt
  spec:
    defaults:
      labels:
        joulie.io/managed: "true"
    pools:
      - {name: cpu, prefix: kwatt-cpu, profile: intel-xeon-2s-rapl, count: 4}
      - {name: gpu, prefix: kwatt-gpu, profile: nvidia-h100-sxm-4gpu, count: 2}

# Gives each node of that spec a /sys, GPU tools and NVML. The pod then runs as root, with a hostPath.
emulate:
  enabled: false
  # Where the node trees are on kwatt's real Node.
  hostPath: /var/lib/joulie-hwemu
  # A write takes effect, or fails, at once. The pod is then privileged.
  fuse: false
  tick: 1s
  # Any of kepler-0.7, kepler-0.12, dcgm-4.8.4 and amd-dme-1.5.2.
  exporters: []
  # Where to push OTLP: below one URL, or to one for each signal.
  otlp:
    endpoint: ""
    metricsEndpoint: ""
    logsEndpoint: ""
    intervalMs: 10000

# Your power agent, once for each emulated node, with that node's files.
agent:
  enabled: false
  image: ""
  pullPolicy: IfNotPresent
  command: []
  args: []
  # Each is a text, or a source such as {secretKeyRef: {name: mine, key: token}}.
  env: {}
  # An account of your own. Empty is the namespace's default.
  serviceAccountName: ""
  # The pools whose nodes get one. Empty is all.
  pools: []
  # Profiles of your own that have NVIDIA GPUs. Their nodes get /dev/nvidiactl, as nvidia-* do.
  nvidiaProfiles: []
  # The node's sys is at /host-sys. This puts it at /sys too, and needs a privileged container.
  mountAtSys: false
  # Kubernetes cannot add to an image's PATH and LD_LIBRARY_PATH, so repeat them here.
  path: /usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
  libraryPath: ""
  # As on a real node, only root may read energy counters and write limits.
  securityContext:
    runAsUser: 0
  resources: {}
  podLabels: {}
  podAnnotations: {}
  extraVolumes: []
  extraVolumeMounts: []

# A volume that keeps the simulation's state and the results of runs when the pod goes.
state:
  enabled: false
  # A claim of your own. With it, the three values below are not used.
  existingClaim: ""
  size: 1Gi
  # Empty is the cluster's default class.
  storageClass: ""
  accessMode: ReadWriteOnce

# A bearer token for the routes that change state: itself, or a Secret that has it under `key`.
auth:
  token: ""
  existingSecret: ""
  key: token

# Variables of kwatt. extraEnv wins over env, and both over what other values set.
env:
  SIM_ADDR: ":18080"
  SIM_K8S_POD_WATCH: "true"
  SIM_POLL_INTERVAL: 8s
  SIM_NODE_SELECTOR: joulie.io/managed=true
extraEnv: {}

# Files from ConfigMaps of your own. An empty name is Joulie's, if that ConfigMap exists.
configMaps:
  nodeClasses: {name: "", key: node-classes.yaml}
  workloadTrace: {name: "", key: trace.jsonl}
  hardwareCatalog: {name: "", key: hardware.generated.yaml}

# Files for which the chart makes the ConfigMap: a class file, and a trace to play at the start.
nodeClasses: ""
workloadTrace:
  content: ""
  fileName: ""

service:
  # Empty is the name of the other objects. Joulie's agents look for joulie-telemetry-sim.
  name: ""
  port: 80
  annotations: {}

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels:
    release: telemetry

# A ConfigMap with the Grafana dashboard, for the sidecar of Grafana's chart.
grafanaDashboard:
  enabled: false
  # Empty is the release's.
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}

resources: {}
nodeSelector: {}
tolerations: []
podAnnotations: {}
extraVolumes: []
extraVolumeMounts: []
