# A kube-scheduler that lets docs/examples/extender.py decide. See docs/guides/test-an-extender.md.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
# Outside a pod, also give the path of a kubeconfig here.
clientConnection: {qps: 1000, burst: 2000}
leaderElection: {leaderElect: false}
percentageOfNodesToScore: 100
profiles:
  - schedulerName: example
extenders:
  - urlPrefix: http://127.0.0.1:8888
    filterVerb: filter
    prioritizeVerb: prioritize
    weight: 1000
    # It reads the Node objects, to see which have GPUs.
    nodeCacheCapable: false
