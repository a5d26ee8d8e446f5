# Generated from pkg/crds by: KWATT_WRITE_CRDS=1 cargo test --workspace --lib committed_yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadruns.sim.joulie.io
spec:
  group: sim.joulie.io
  names:
    categories:
    - kwatt
    kind: WorkloadRun
    plural: workloadruns
    singular: workloadrun
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.jobs.total
      name: Jobs
      type: integer
    - jsonPath: .status.jobs.running
      name: Running
      type: integer
    - jsonPath: .status.jobs.completed
      name: Completed
      type: integer
    - jsonPath: .status.jobs.failed
      name: Failed
      type: integer
    - jsonPath: .status.energyJoules
      name: Joules
      type: integer
    - jsonPath: .status.elapsedSeconds
      name: Seconds
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One play of a trace, as Jobs and pods on the fake Nodes.
        properties:
          spec:
            description: What to play, and how. An edit has no effect once the run has started.
            properties:
              options:
                description: >-
                  One that is left out takes the server's default, but the namespace is this
                  resource's own.
                properties:
                  baseSpeedPerCore:
                    description: The work units that a core or GPU does in a second at full speed.
                    format: double
                    nullable: true
                    type: number
                  completion:
                    description: How a pod is ended when its work is done.
                    enum:
                    - kwok
                    - delete
                    nullable: true
                    type: string
                  engine:
                    description: How a run writes its Kubernetes objects.
                    enum:
                    - legacy
                    - v1
                    nullable: true
                    type: string
                  intent:
                    description: How a pod shows its class.
                    enum:
                    - annotation
                    - affinity
                    - both
                    - none
                    nullable: true
                    type: string
                  jobTTL:
                    description: How long a finished Job is kept, by the wall clock, such as `10m`.
                    nullable: true
                    type: string
                  maxCreatesPerTick:
                    description: The most objects created in one tick, or -1 for any number.
                    format: int64
                    nullable: true
                    type: integer
                  namespace:
                    description: The namespace of all pods, in place of the trace's.
                    nullable: true
                    type: string
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: The labels that a pod's node must have. The trace's own keys win.
                    nullable: true
                    type: object
                  owner:
                    description: What owns the pods of the v1 engine.
                    enum:
                    - job
                    - pod
                    nullable: true
                    type: string
                  stallReport:
                    description: >-
                      After how much simulated time without progress a stall is reported, such as
                      `5m`.
                    nullable: true
                    type: string
                  tolerations:
                    description: What every pod tolerates, besides what the trace says.
                    items:
                      description: A Kubernetes toleration.
                      properties:
                        effect:
                          description: The taint's effect.
                          nullable: true
                          type: string
                        key:
                          description: The taint's key.
                          nullable: true
                          type: string
                        operator:
                          description: "`Equal` or `Exists`."
                          nullable: true
                          type: string
                        tolerationSeconds:
                          description: How long a `NoExecute` taint is borne.
                          format: int64
                          nullable: true
                          type: integer
                        value:
                          description: The taint's value.
                          nullable: true
                          type: string
                      type: object
                    nullable: true
                    type: array
                type: object
              trace:
                description: "Where the trace is: exactly one of these. It may have any format that `kwatt run` reads."
                properties:
                  configMap:
                    description: An entry of a ConfigMap in this namespace.
                    nullable: true
                    properties:
                      key:
                        description: A key of its data or binaryData. The value may be gzipped.
                        type: string
                      name:
                        description: The ConfigMap's name.
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  inline:
                    description: Its text.
                    nullable: true
                    type: string
                  path:
                    description: A file or folder inside kwatt's SIM_RUNS_DIR, from which a relative path counts.
                    nullable: true
                    type: string
                type: object
            required:
            - trace
            type: object
          status:
            description: How far the run is. Its figures are those of the last change in its jobs.
            nullable: true
            properties:
              conditions:
                description: "Valid: nothing is known to be wrong with the spec or its trace. Finished: the run has ended in any way. Complete: every job has completed."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed. If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              elapsedSeconds:
                description: How long it has run, in simulated time.
                format: double
                nullable: true
                type: number
              energyJoules:
                description: The cluster's IT energy while it ran.
                format: double
                nullable: true
                type: number
              jobs:
                description: Its jobs by state.
                nullable: true
                properties:
                  completed:
                    description: Done.
                    format: int64
                    minimum: 0.0
                    type: integer
                  failed:
                    description: Refused, deleted or failed.
                    format: int64
                    minimum: 0.0
                    type: integer
                  incomplete:
                    description: Left over when the run was finished early.
                    format: int64
                    minimum: 0.0
                    type: integer
                  notDue:
                    description: Yet to be submitted.
                    format: int64
                    minimum: 0.0
                    type: integer
                  pending:
                    description: Due, and not yet bound.
                    format: int64
                    minimum: 0.0
                    type: integer
                  running:
                    description: Running.
                    format: int64
                    minimum: 0.0
                    type: integer
                  scheduled:
                    description: Bound, and not yet running.
                    format: int64
                    minimum: 0.0
                    type: integer
                  stalled:
                    description: Those of the running jobs that make no progress.
                    format: int64
                    minimum: 0.0
                    type: integer
                  total:
                    description: All jobs of the trace.
                    format: int64
                    minimum: 0.0
                    type: integer
                type: object
              observedGeneration:
                description: The generation of the spec that kwatt has seen.
                format: int64
                nullable: true
                type: integer
              phase:
                description: >-
                  Pending until its turn, then Running. Finished when every job has ended,
                  Aborted if it was ended before that, and Failed if it is invalid or has no results.
                enum:
                - Pending
                - Running
                - Finished
                - Aborted
                - Failed
                type: string
              results:
                description: The folder of its result files, where kwatt runs.
                nullable: true
                type: string
              runId:
                description: Its name in the run API and in its results, once it has started.
                nullable: true
                type: string
              startedAt:
                description: When it started by the simulated clock, as RFC 3339.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: WorkloadRun
        type: object
    served: true
    storage: true
    subresources:
      status: {}
