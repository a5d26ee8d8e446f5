{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "kwatt.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge (dict) .Values.serviceMonitor.labels (include "kwatt.labels" . | fromYaml) | toJson }}
spec:
  selector:
    matchLabels:
      {{- include "kwatt.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ quote .Values.serviceMonitor.interval }}
{{- end }}
