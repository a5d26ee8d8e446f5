# Rendered from charts/kwatt by `make manifests`: do not edit. Apply deploy/crds first.
apiVersion: v1
kind: Namespace
metadata:
  name: kwatt
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "kwatt"
  namespace: "kwatt"
  labels:
    app.kubernetes.io/name: "kwatt"
    app.kubernetes.io/instance: "kwatt"
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "kwatt"
  labels:
    app.kubernetes.io/name: "kwatt"
    app.kubernetes.io/instance: "kwatt"
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [sim.joulie.io]
    resources: [clusterspecs, workloadruns]
    verbs: [list, watch]
  - apiGroups: [sim.joulie.io]
    resources: [clusterspecs/status, workloadruns/status]
    verbs: [patch]
  # The finalizer that holds a WorkloadRun until its Jobs and pods are gone.
  - apiGroups: [sim.joulie.io]
    resources: [workloadruns]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # The Nodes of ClusterSpecs, and the labels of a power policy.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  # The pods and Jobs of runs, and the annotation that ends a pod.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, create, patch, delete, deletecollection]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, deletecollection]
  # A WorkloadRun's trace.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
  # The built-in kubelet.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "kwatt"
  labels:
    app.kubernetes.io/name: "kwatt"
    app.kubernetes.io/instance: "kwatt"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "kwatt"}
subjects:
  - kind: ServiceAccount
    name: "kwatt"
    namespace: "kwatt"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "kwatt"
  namespace: "kwatt"
  labels:
    app.kubernetes.io/name: "kwatt"
    app.kubernetes.io/instance: "kwatt"
    app.kubernetes.io/version: "0.1.0"
rules:
  # The election. RBAC cannot limit `create` to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kwatt]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "kwatt-kubelet"
  namespace: kube-node-lease
  labels:
    app.kubernetes.io/name: "kwatt"
    app.kubernetes.io/instance: "kwatt"
    app.kubernetes.io/version: "0.1.0"
rules:
  # The heartbeats of fake Nodes.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "kwatt"
  namespace: "kwatt"
  labels:
    app.kubernetes.io/name: "kwatt"
    app.kubernetes.io/instance: "kwatt"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "kwatt"}
subjects:
  - kind: ServiceAccount
    name: "kwatt"
    namespace: "kwatt"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "kwatt-kubelet"
  namespace: kube-node-lease
  labels:
    app.kubernetes.io/name: "kwatt"
    app.kubernetes.io/instance: "kwatt"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "kwatt-kubelet"}
subjects:
  - kind: ServiceAccount
    name: "kwatt"
    namespace: "kwatt"
---
apiVersion: v1
kind: Service
metadata:
  name: "kwatt"
  namespace: "kwatt"
  labels:
    app.kubernetes.io/name: "kwatt"
    app.kubernetes.io/instance: "kwatt"
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: "kwatt"
    app.kubernetes.io/instance: "kwatt"
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "kwatt"
  namespace: "kwatt"
  labels:
    app.kubernetes.io/name: "kwatt"
    app.kubernetes.io/instance: "kwatt"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 1
  # A new pod is not ready until the old one gives up the Lease, so a rolling update would never end.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: "kwatt"
      app.kubernetes.io/instance: "kwatt"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: "kwatt"
        app.kubernetes.io/instance: "kwatt"
        app.kubernetes.io/version: "0.1.0"
    spec:
      serviceAccountName: "kwatt"
      # A Service named sim would otherwise set SIM_* variables.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      # On a fake Node, the pod would look Ready and run nothing.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: type, operator: NotIn, values: [kwok]}
                  - {key: sim.joulie.io/cluster, operator: DoesNotExist}
      containers:
        - name: kwatt
          image: "localhost/kwatt:0.1.0"
          imagePullPolicy: IfNotPresent
          args: [serve]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: "SIM_ADDR"
              value: ":18080"
            - name: "SIM_K8S_POD_WATCH"
              value: "true"
            - name: "SIM_KUBELET"
              value: "builtin"
            - name: "SIM_NODE_SELECTOR"
              value: "joulie.io/managed=true"
            - name: "SIM_POLL_INTERVAL"
              value: "8s"
            - name: "SIM_POWER_POLICY"
              value: "none"
            - name: "SIM_RUNS_DIR"
              value: "/var/lib/kwatt/runs"
            - name: "SIM_SPEED"
              value: "1"
          ports:
            - name: http
              containerPort: 18080
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: data, mountPath: /var/lib/kwatt}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: data
          emptyDir: {}
---
apiVersion: sim.joulie.io/v1alpha1
kind: ClusterSpec
metadata:
  name: "kwatt"
  labels:
    app.kubernetes.io/name: "kwatt"
    app.kubernetes.io/instance: "kwatt"
    app.kubernetes.io/version: "0.1.0"
spec:
  defaults:
    labels:
      joulie.io/managed: "true"
  pools:
  - count: 4
    name: cpu
    prefix: kwatt-cpu
    profile: intel-xeon-2s-rapl
  - count: 2
    name: gpu
    prefix: kwatt-gpu
    profile: nvidia-h100-sxm-4gpu
