{{- $env := include "kwatt.env" . | fromJson }}
{{- $files := include "kwatt.files" . | fromJsonArray }}
{{- $tokenSecret := include "kwatt.tokenSecret" . }}
{{- $emulates := .Values.emulate.enabled }}
{{- $mountsFuse := and $emulates .Values.emulate.fuse }}
{{- if and $emulates (gt (int .Values.replicas) 1) }}
  {{- fail "replicas is more than 1, but emulate.enabled needs one owner for the node trees" }}
{{- end }}
{{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
{{- /* kwatt reads these once, so a change needs a new pod. */}}
{{- with compact (list .Values.nodeClasses .Values.workloadTrace.content .Values.auth.token (and $emulates .Values.cluster)) }}
  {{- $_ := set $annotations "checksum/files" (toJson . | sha256sum) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "kwatt.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  # A new pod is not ready until the old one gives up the Lease, so a rolling update would never end.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "kwatt.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "kwatt.labels" . | nindent 8 }}
      {{- with $annotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "kwatt.name" . | quote }}
      # A Service named sim would otherwise set SIM_* variables.
      enableServiceLinks: false
      securityContext:
        {{- if $emulates }}
        # The kubelet makes the trees' folder for root, and agents expect root's files in it.
        runAsUser: 0
        {{- else }}
        runAsNonRoot: true
        runAsUser: 65532
        {{- end }}
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      # On a fake Node, the pod would look Ready and run nothing.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: type, operator: NotIn, values: [kwok]}
                  - {key: sim.joulie.io/cluster, operator: DoesNotExist}
        {{- if .Values.agent.enabled }}
        # A new pod goes back to the real Node that has the agents, and their trees.
        podAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "kwatt.agentSelector" . | nindent 20 }}
        {{- end }}
      {{- range $field, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      containers:
        - name: kwatt
          image: {{ print .Values.image.repository ":" (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            {{- range $name, $value := $env }}
            - name: {{ quote $name }}
              value: {{ toJson $value }}
            {{- end }}
          ports:
            - name: http
              containerPort: {{ regexFind "[0-9]+$" $env.SIM_ADDR }}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          securityContext:
            {{- if $mountsFuse }}
            # For /dev/fuse, and for a mount that reaches the real Node.
            privileged: true
            readOnlyRootFilesystem: true
            {{- else }}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            {{- end }}
          {{- with .Values.resources }}
          resources: {{ toJson . }}
          {{- end }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: data, mountPath: /var/lib/kwatt}
            {{- if $emulates }}
            - {name: spec, mountPath: /etc/kwatt/spec, readOnly: true}
            - name: trees
              mountPath: /var/lib/joulie-hwemu
              mountPropagation: {{ $mountsFuse | ternary "Bidirectional" "None" }}
            {{- end }}
            {{- if $tokenSecret }}
            - {name: auth, mountPath: /etc/kwatt/auth, readOnly: true}
            {{- end }}
            {{- range $files }}
            - {name: {{ .volume }}, mountPath: {{ .folder }}, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: data
          {{- if .Values.state.enabled }}
          persistentVolumeClaim:
            claimName: {{ .Values.state.existingClaim | default (include "kwatt.name" .) | quote }}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- if $emulates }}
        - name: spec
          configMap:
            name: {{ include "kwatt.name" . | quote }}
        - name: trees
          hostPath:
            path: {{ quote .Values.emulate.hostPath }}
            type: DirectoryOrCreate
        {{- end }}
        {{- with $tokenSecret }}
        - name: auth
          secret:
            secretName: {{ quote . }}
            items:
              - {key: {{ quote $.Values.auth.key }}, path: {{ quote $.Values.auth.key }}}
        {{- end }}
        {{- range $files }}
        - name: {{ .volume }}
          configMap:
            name: {{ quote .configMap }}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
