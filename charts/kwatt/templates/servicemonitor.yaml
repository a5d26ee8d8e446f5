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
    {{- if .Values.emulate.enabled }}
    {{- range .Values.emulate.exporters }}
    - port: http
      path: /exporters/{{ . }}/metrics
      interval: {{ quote $.Values.serviceMonitor.interval }}
      # One page has all nodes, so labels such as `instance` must stay as they are.
      honorLabels: true
    {{- end }}
    {{- end }}
{{- end }}
