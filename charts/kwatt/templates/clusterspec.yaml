{{- if .Values.cluster.enabled }}
apiVersion: sim.joulie.io/v1alpha1
kind: ClusterSpec
metadata:
  name: {{ quote .Values.cluster.name }}
  labels:
    {{- include "kwatt.labels" . | nindent 4 }}
spec:
  {{- toYaml .Values.cluster.spec | nindent 2 }}
{{- end }}
