{{- range include "kwatt.files" . | fromJsonArray }}
{{- if .content }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ quote .configMap }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "kwatt.labels" $ | nindent 4 }}
data: {{ dict .key .content | toJson }}
{{- end }}
{{- end }}
{{- if .Values.emulate.enabled }}
{{- $spec := dict "apiVersion" "sim.joulie.io/v1alpha1" "kind" "ClusterSpec"
  "metadata" (pick .Values.cluster "name") "spec" .Values.cluster.spec }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kwatt.metadata" . | nindent 2 }}
data: {{ dict "cluster.yaml" (toYaml $spec) | toJson }}
{{- end }}
