# A kube-scheduler that lets kwatt's extender decide. See docs/guides/test-an-extender.md.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
# Outside a pod, also give the path of a kubeconfig here.
clientConnection: {qps: 1000, burst: 2000}
leaderElection: {leaderElect: false}
# By default a large cluster offers only some of its nodes.
percentageOfNodesToScore: 100
# Under --speed, every second that a pod sits out is many simulated ones.
podMaxBackoffSeconds: 1
profiles:
  - schedulerName: kwatt
extenders:
  - urlPrefix: http://127.0.0.1:18080/extender
    filterVerb: filter
    prioritizeVerb: prioritize
    # One point then outweighs all that the scheduler's own plugins make of two nodes.
    weight: 1000
    nodeCacheCapable: true
