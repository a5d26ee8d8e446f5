{{- if .Values.auth.token }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "kwatt.metadata" . | nindent 2 }}
data:
  {{ quote .Values.auth.key }}: {{ b64enc .Values.auth.token | quote }}
{{- end }}
