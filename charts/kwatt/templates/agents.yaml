{{- /*
The user's agent, once for each emulated node. A fake Node runs nothing, so these pods run beside
kwatt, where the trees are, and are given one node's.
*/}}
{{- $agent := .Values.agent }}
{{- if $agent.enabled }}
{{- if not .Values.emulate.enabled }}
  {{- fail "agent.enabled is true, expected emulate.enabled=true with it" }}
{{- end }}
{{- $_ := required "agent.enabled is true, expected an agent.image with it" $agent.image }}
{{- $context := $agent.securityContext | default dict }}
{{- if and $agent.mountAtSys (not $context.privileged) }}
  {{- fail "agent.mountAtSys needs agent.securityContext.privileged=true: other containers have /sys/devices/virtual/powercap masked" }}
{{- end }}
{{- $poolNames := list }}
{{- range .Values.cluster.spec.pools }}
  {{- $poolNames = append $poolNames .name }}
{{- end }}
{{- range $agent.pools }}
  {{- if not (has . $poolNames) }}
    {{- fail (printf "agent.pools has %q, expected one of %s" . (join ", " $poolNames)) }}
  {{- end }}
{{- end }}

{{- $root := .Values.emulate.hostPath }}
{{- $trees := .Values.emulate.fuse | ternary (print $root "/fuse") $root }}
{{- $annotations := deepCopy ($agent.podAnnotations | default dict) }}
{{- if .Values.emulate.fuse }}
  {{- /* An agent's mounts end with kwatt's, so a new pod for kwatt needs new ones for them. */}}
  {{- $_ := set $annotations "checksum/kwatt" (include (print .Template.BasePath "/deployment.yaml") . | sha256sum) }}
{{- end }}
{{- $url := printf "http://%s.%s.svc:%d" (include "kwatt.serviceName" .) .Release.Namespace (int .Values.service.port) }}
{{- range $pool := .Values.cluster.spec.pools }}
{{- if or (not $agent.pools) (has $pool.name $agent.pools) }}
{{- range until (int $pool.count) }}
{{- $node := printf "%s-%d" ($pool.prefix | default $pool.name) (add ($pool.startIndex | default 0) .) }}

{{- $tree := print $trees "/" $node }}
{{- $mounts := list
  (dict "name" "sys" "from" (print $tree "/sys") "type" "Directory" "at" (compact (list "/host-sys" ($agent.mountAtSys | ternary "/sys" ""))))
  (dict "name" "state" "from" (print $tree "/state") "type" "Directory" "at" (list "/emu/state"))
  (dict "name" "bin" "from" (print $tree "/bin") "type" "Directory" "at" (list "/emu/bin") "readOnly" true)
  (dict "name" "lib" "from" (print $root "/lib") "type" "Directory" "at" (list "/emu/lib") "readOnly" true)
  (dict "name" "proc" "from" (print $tree "/proc") "type" "Directory" "at" (list "/emu/proc") "readOnly" true)
  (dict "name" "cpuinfo" "from" (print $tree "/cpuinfo") "type" "File" "at" (list "/proc/cpuinfo") "readOnly" true)
}}
{{- if or (hasPrefix "nvidia-" $pool.profile) (has $pool.profile ($agent.nvidiaProfiles | default list)) }}
  {{- $mounts = append $mounts (dict "name" "nvidiactl" "from" (print $tree "/dev/nvidiactl") "type" "File" "at" (list "/dev/nvidiactl")) }}
{{- end }}

{{- $env := dict
  "NODE_NAME" $node
  "KWATT_URL" $url
  "PATH" (print "/emu/bin:" $agent.path)
  "LD_LIBRARY_PATH" (compact (list "/emu/lib" $agent.libraryPath) | join ":")
}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ print (include "kwatt.name" $) "-agent-" $node | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "kwatt.agentSelector" $ | nindent 4 }}
    sim.joulie.io/node: {{ quote $node }}
spec:
  replicas: 1
  # Two agents would fight over the node's limits.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "kwatt.agentSelector" $ | nindent 6 }}
      sim.joulie.io/node: {{ quote $node }}
  template:
    metadata:
      labels: {{ merge (dict "sim.joulie.io/node" $node) (include "kwatt.agentSelector" $ | fromYaml) ($agent.podLabels | default dict) | toJson }}
      {{- with $annotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      hostname: {{ quote $node }}
      {{- with $agent.serviceAccountName }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  {{- include "kwatt.selector" $ | nindent 18 }}
      {{- range $field, $value := pick $.Values "imagePullSecrets" "tolerations" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      containers:
        - name: agent
          image: {{ quote $agent.image }}
          imagePullPolicy: {{ $agent.pullPolicy }}
          {{- range $field, $value := pick $agent "command" "args" "resources" "securityContext" }}
          {{- if $value }}
          {{ $field }}: {{ toJson $value }}
          {{- end }}
          {{- end }}
          env:
            {{- /* Ours come first, so that the user's can refer to $(NODE_NAME). */}}
            {{- range $name, $value := $env }}
            {{- if not (hasKey ($agent.env | default dict) $name) }}
            - {{ dict "name" $name "value" $value | toJson }}
            {{- end }}
            {{- end }}
            {{- range $name, $value := $agent.env }}
            {{- if kindIs "map" $value }}
            - {{ dict "name" $name "valueFrom" $value | toJson }}
            {{- else }}
            - {{ dict "name" $name "value" (kindIs "string" $value | ternary $value (toJson $value)) | toJson }}
            {{- end }}
            {{- end }}
          volumeMounts:
            {{- range $mount := $mounts }}
            {{- range .at }}
            - name: {{ $mount.name }}
              mountPath: {{ . }}
              readOnly: {{ $mount.readOnly | default false }}
              {{- if $.Values.emulate.fuse }}
              mountPropagation: HostToContainer
              {{- end }}
            {{- end }}
            {{- end }}
            {{- range $agent.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      # With these types, the kubelet holds the pod back until kwatt has made the node's tree.
      volumes:
        {{- range $mounts }}
        - name: {{ .name }}
          hostPath: {{ dict "path" .from "type" .type | toJson }}
        {{- end }}
        {{- range $agent.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
