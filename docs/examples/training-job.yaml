# Four pods of one GPU each, which take ten simulated minutes at full speed.
apiVersion: batch/v1
kind: Job
metadata:
  name: training
spec:
  parallelism: 4
  completions: 4
  template:
    metadata:
      annotations:
        sim.joulie.io/duration: 10m
        sim.joulie.io/gpu-util-pct: "95"
    spec:
      restartPolicy: Never
      tolerations:
        - {key: kwok.x-k8s.io/node, operator: Exists}
        - {key: nvidia.com/gpu, operator: Exists}
      containers:
        - name: train
          image: never-pulled
          resources:
            requests: {cpu: "8"}
            limits: {nvidia.com/gpu: 1}
