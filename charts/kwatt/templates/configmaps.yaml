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
