# Generated from pkg/crds by: KWATT_WRITE_CRDS=1 cargo test --workspace --lib committed_yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterspecs.sim.joulie.io
spec:
  group: sim.joulie.io
  names:
    categories:
    - kwatt
    kind: ClusterSpec
    plural: clusterspecs
    singular: clusterspec
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.desiredNodes
      name: Desired
      type: integer
    - jsonPath: .status.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A simulated cluster. kwatt keeps a fake Node for each of its members.
        properties:
          spec:
            description: >-
              Pools of nodes that each follow a hardware profile, and the room that they
              stand in.
            properties:
              defaults:
                description: What every pool starts from.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for every node.
                    type: object
                  baseLoad:
                    description: The load on every node while no workload runs.
                    nullable: true
                    properties:
                      cpuClass:
                        description: A class such as `cpu.compute_bound`.
                        nullable: true
                        type: string
                      cpuUtil:
                        description: The busy share of the CPUs.
                        format: double
                        nullable: true
                        type: number
                      gpuClass:
                        description: A class such as `gpu.memory_bound`.
                        nullable: true
                        type: string
                      gpuUtil:
                        description: The busy share of the GPUs.
                        format: double
                        nullable: true
                        type: number
                      memoryIntensity:
                        description: The share of time spent waiting for memory.
                        format: double
                        nullable: true
                        type: number
                    type: object
                  kwok:
                    description: >-
                      Whether Node objects are marked and tainted as KWOK's. They are unless this is
                      false.
                    nullable: true
                    type: boolean
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels for every node.
                    type: object
                type: object
              facility:
                description: The room.
                properties:
                  ambientC:
                    description: Its mean temperature, in degrees Celsius.
                    format: double
                    nullable: true
                    type: number
                  amplitudeC:
                    description: How far that swings either way.
                    format: double
                    nullable: true
                    type: number
                  coolingZones:
                    description: Its warmer and cooler parts.
                    items:
                      description: A part of the room.
                      properties:
                        name:
                          description: What pools call it.
                          type: string
                        offsetC:
                          description: How much warmer it is than the room.
                          format: double
                          type: number
                      required:
                      - name
                      type: object
                    type: array
                  periodH:
                    description: The hours that one swing takes.
                    format: double
                    nullable: true
                    type: number
                type: object
              harness:
                description: For the tools around kwatt, which itself never reads it.
                x-kubernetes-preserve-unknown-fields: true
              pools:
                description: Groups of equal nodes; at least one.
                items:
                  description: Equal nodes.
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: Annotations, over those of the defaults.
                      type: object
                    baseLoad:
                      description: The base load, over that of the defaults, field by field.
                      nullable: true
                      properties:
                        cpuClass:
                          description: A class such as `cpu.compute_bound`.
                          nullable: true
                          type: string
                        cpuUtil:
                          description: The busy share of the CPUs.
                          format: double
                          nullable: true
                          type: number
                        gpuClass:
                          description: A class such as `gpu.memory_bound`.
                          nullable: true
                          type: string
                        gpuUtil:
                          description: The busy share of the GPUs.
                          format: double
                          nullable: true
                          type: number
                        memoryIntensity:
                          description: The share of time spent waiting for memory.
                          format: double
                          nullable: true
                          type: number
                      type: object
                    coolingZone:
                      description: The name of one of the facility's cooling zones.
                      nullable: true
                      type: string
                    count:
                      description: How many nodes it has.
                      format: int64
                      minimum: 0.0
                      type: integer
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels, over those of the defaults.
                      type: object
                    name:
                      description: A DNS label.
                      type: string
                    overrides:
                      description: Where its nodes differ from the profile.
                      properties:
                        gpus:
                          description: How they offer their GPUs.
                          nullable: true
                          properties:
                            exposure:
                              description: What a pod requests to get at a GPU.
                              enum:
                              - whole
                              - mig-single
                              - mig-mixed
                              - timeslice-rename
                              - timeslice-norename
                              - dra
                              nullable: true
                              type: string
                            migDevicesPerGPU:
                              description: The slices of one GPU.
                              format: int64
                              minimum: 0.0
                              nullable: true
                              type: integer
                            migProfile:
                              description: The size of a MIG slice, such as `1g.12gb`.
                              nullable: true
                              type: string
                            persistenceMode:
                              description: Whether NVIDIA's driver stays loaded while a GPU is unused.
                              enum:
                              - enabled
                              - disabled
                              nullable: true
                              type: string
                            timesliceReplicas:
                              description: The pods that may take turns on one GPU.
                              format: int64
                              minimum: 0.0
                              nullable: true
                              type: integer
                          type: object
                        nfd:
                          description: Whether Node Feature Discovery runs.
                          enum:
                          - present
                          - absent
                          nullable: true
                          type: string
                      type: object
                    prefix:
                      description: What their names begin with; the pool's name unless given.
                      nullable: true
                      type: string
                    profile:
                      description: The hardware profile of its nodes.
                      type: string
                    rack:
                      description: Their rack.
                      nullable: true
                      type: string
                    startIndex:
                      description: The number in the first name.
                      format: int64
                      minimum: 0.0
                      type: integer
                    taints:
                      description: Taints, after those of the profile.
                      items:
                        description: A Kubernetes taint.
                        properties:
                          effect:
                            description: What it does.
                            enum:
                            - NoSchedule
                            - PreferNoSchedule
                            - NoExecute
                            type: string
                          key:
                            description: Its name.
                            type: string
                          value:
                            description: Its value, which may be empty.
                            type: string
                        required:
                        - effect
                        - key
                        type: object
                      type: array
                  required:
                  - count
                  - name
                  - profile
                  type: object
                type: array
            required:
            - pools
            type: object
          status:
            description: How far the Nodes follow the spec.
            nullable: true
            properties:
              conditions:
                description: "Valid: the spec breaks no rule. Ready: its Nodes exist as it describes them."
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
              desiredNodes:
                description: The Nodes that the spec describes. An invalid spec describes none.
                format: int64
                minimum: 0.0
                nullable: true
                type: integer
              nodes:
                description: The Nodes that it owns.
                format: int64
                minimum: 0.0
                type: integer
              observedGeneration:
                description: The generation of the spec that this status is about.
                format: int64
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: ClusterSpec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
