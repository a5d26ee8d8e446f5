apiVersion: v1
kind: Service
metadata:
  name: {{ include "kwatt.serviceName" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "kwatt.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  selector:
    {{- include "kwatt.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http
