{{- with .Values.grafanaDashboard }}
{{- if .enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ printf "%s-grafana" (include "kwatt.name" $) | quote }}
  namespace: {{ .namespace | default $.Release.Namespace | quote }}
  labels: {{ merge (dict) .labels (include "kwatt.labels" $ | fromYaml) | toJson }}
  annotations: {{ .annotations | default dict | toJson }}
# `make manifests` copies the file from deploy/grafana.
data: {{ dict "kwatt.json" ($.Files.Get "files/grafana.json") | toJson }}
{{- end }}
{{- end }}
