{{- with .Values.state }}
{{- if and .existingClaim (not .enabled) }}
  {{- fail "state.existingClaim is set, expected state.enabled=true with it" }}
{{- end }}
{{- if and .enabled (not .existingClaim) }}
{{- if and (gt (int $.Values.replicas) 1) (ne .accessMode "ReadWriteMany") }}
  {{- fail (printf "state.accessMode is %s, expected ReadWriteMany for more than one replica" .accessMode) }}
{{- end }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "kwatt.metadata" $ | nindent 2 }}
spec:
  accessModes: [{{ .accessMode }}]
  {{- with .storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ quote .size }}
{{- end }}
{{- end }}
