{{- $name := include "kwatt.name" . }}
{{- $builtin := eq (lower (include "kwatt.env" . | fromJson).SIM_KUBELET) "builtin" }}
{{- define "kwatt.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "kwatt.name" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "kwatt.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "kwatt.labels" . | nindent 4 }}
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
  {{- if $builtin }}
  # The built-in kubelet.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  {{- else }}
  # To warn of a Stage that ends pods early.
  - apiGroups: [kwok.x-k8s.io]
    resources: [stages]
    verbs: [list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "kwatt.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $name }}}
{{ include "kwatt.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "kwatt.metadata" . | nindent 2 }}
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
kind: RoleBinding
metadata:
  {{- include "kwatt.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote $name }}}
{{ include "kwatt.subjects" . }}
{{- if $builtin }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ print $name "-kubelet" | quote }}
  namespace: kube-node-lease
  labels:
    {{- include "kwatt.labels" . | nindent 4 }}
rules:
  # The heartbeats of fake Nodes.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ print $name "-kubelet" | quote }}
  namespace: kube-node-lease
  labels:
    {{- include "kwatt.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ print $name "-kubelet" | quote }}}
{{ include "kwatt.subjects" . }}
{{- end }}
