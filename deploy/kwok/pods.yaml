# How KWOK starts and ends the pods of fake Nodes. No pod matches two of these Stages, because
# KWOK would draw lots. They replace KWOK's own of the same names.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-ready
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Pending]}
  next:
    statusTemplate: |
      {{ $time := Now | Quote }}
      {{ $node := .spec.nodeName }}
      phase: Running
      startTime: {{ $time }}
      {{ with NodeIPWith $node }}
      hostIP: {{ Quote . }}
      {{ end }}
      {{ with PodIPWith $node (not (empty .spec.hostNetwork)) .metadata.uid .metadata.name .metadata.namespace }}
      podIP: {{ Quote . }}
      {{ end }}
      conditions:
      {{ range list "PodReadyToStartContainers" "Initialized" "ContainersReady" "Ready" }}
        - {type: {{ . }}, status: "True", lastTransitionTime: {{ $time }} }
      {{ end }}
      initContainerStatuses:
      {{ range .spec.initContainers }}
        - name: {{ Quote .name }}
          image: {{ Quote .image }}
          ready: true
        {{ if eq (or .restartPolicy "") "Always" }}
          started: true
          state: {running: {startedAt: {{ $time }} } }
        {{ else }}
          started: false
          state:
            terminated: {exitCode: 0, reason: Completed, startedAt: {{ $time }}, finishedAt: {{ $time }} }
        {{ end }}
      {{ end }}
      containerStatuses:
      {{ range .spec.containers }}
        - name: {{ Quote .name }}
          image: {{ Quote .image }}
          ready: true
          started: true
          state: {running: {startedAt: {{ $time }} } }
      {{ end }}
---
# The node controller marks the pods of a lost Node as not Ready, and leaves them so.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-ready-again
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Running]}
      - {key: '.metadata.annotations["sim.joulie.io/complete"]', operator: NotIn, values: ["true"]}
      - key: any(.status.conditions[]?; .type == "Ready" and .status == "True")
        operator: NotIn
        values: ["true"]
  delay:
    durationMilliseconds: 1000
  next:
    statusTemplate: |
      conditions:
        - {type: Ready, status: "True", lastTransitionTime: {{ Now | Quote }} }
---
# kwatt sets the annotation when the simulated work is done. KWOK's own pod-complete does not wait
# for that: it ends a Job's pod as soon as it runs.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-complete
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchAnnotations:
      sim.joulie.io/complete: "true"
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Running]}
  next:
    statusTemplate: |
      {{ $end := Now }}
      {{ $start := or .status.startTime $end }}
      {{ $exit := dict "exitCode" 0 "reason" "Completed" "startedAt" $start "finishedAt" $end }}
      phase: Succeeded
      conditions:
      {{ range list "ContainersReady" "Ready" }}
        - {type: {{ . }}, status: "False", reason: PodCompleted, lastTransitionTime: {{ Quote $end }} }
      {{ end }}
      {{ range $field, $all := dict "initContainerStatuses" .status.initContainerStatuses "containerStatuses" .status.containerStatuses }}
      {{ $field }}:
      {{ range $all }}
        - name: {{ Quote .name }}
          image: {{ Quote .image }}
          started: false
          state: {terminated: {{ or .state.terminated $exit | toJson }} }
      {{ end }}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-delete
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: Exists}
      - key: .metadata | .deletionGracePeriodSeconds == 0 and has("finalizers")
        operator: NotIn
        values: ["true"]
  next:
    delete: true
---
# Finalizers are left to their owners, and the Job controller may wait for a deleted pod to end.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-kill
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: Exists}
      - key: .metadata | .deletionGracePeriodSeconds == 0 and has("finalizers")
        operator: In
        values: ["true"]
      - {key: .status.phase, operator: In, values: [Pending, Running]}
  next:
    statusTemplate: |
      phase: Failed
      conditions:
        - {type: Ready, status: "False", reason: PodFailed, lastTransitionTime: {{ Now | Quote }} }
