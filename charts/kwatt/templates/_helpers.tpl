{{/*
The name leaves out the release's on purpose. Two kwatts would fight over the same Nodes, and this
way Helm refuses a second release.
*/}}
{{- define "kwatt.name" -}}
{{ .Values.nameOverride | default .Chart.Name }}
{{- end }}

{{- define "kwatt.serviceName" -}}
{{ .Values.service.name | default (include "kwatt.name" .) }}
{{- end }}

{{- define "kwatt.selector" -}}
app.kubernetes.io/name: {{ include "kwatt.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Another name than kwatt's, or its Service would send requests to the agents. */}}
{{- define "kwatt.agentSelector" -}}
app.kubernetes.io/name: {{ print (include "kwatt.name" . | trunc 57) "-agent" | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "kwatt.labels" -}}
{{ include "kwatt.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* The metadata of an object that has the common name and lives in the release's namespace. */}}
{{- define "kwatt.metadata" -}}
name: {{ include "kwatt.name" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "kwatt.labels" . | nindent 2 }}
{{- end }}

{{/* The Secret that has the token, or nothing. */}}
{{- define "kwatt.tokenSecret" -}}
{{- if and .Values.auth.token .Values.auth.existingSecret }}
  {{- fail "auth.token and auth.existingSecret are both set, expected at most one" }}
{{- else if .Values.auth.token }}
  {{- include "kwatt.name" . }}
{{- else }}
  {{- .Values.auth.existingSecret | default "" }}
{{- end }}
{{- end }}

{{/*
The input files that are really given, as a JSON list. kwatt does not start if a variable names a
file that is missing, so the others get neither a mount nor a variable.
*/}}
{{- define "kwatt.files" -}}
{{- $classes := .Values.nodeClasses }}
{{- if and $classes (kindIs "slice" $classes) }}
  {{- $classes = dict "classes" $classes }}
{{- end }}
{{- if and $classes (kindIs "map" $classes) }}
  {{- $classes = toYaml $classes }}
{{- end }}
{{- $given := list }}
{{- range list
  (dict "volume" "node-classes" "variable" "SIM_NODE_CLASS_CONFIG" "folder" "/etc/joulie-sim"
    "from" .Values.configMaps.nodeClasses "content" $classes)
  (dict "volume" "workload-trace" "variable" "SIM_WORKLOAD_TRACE_PATH" "folder" "/etc/joulie-sim-trace"
    "from" .Values.configMaps.workloadTrace "content" .Values.workloadTrace.content
    "key" .Values.workloadTrace.fileName)
  (dict "volume" "hardware-catalog" "variable" "SIM_HARDWARE_CATALOG_PATH" "folder" "/etc/joulie-sim-catalog"
    "from" .Values.configMaps.hardwareCatalog)
}}
  {{- $_ := set . "configMap" (.from.name | default (print "joulie-simulator-" .volume)) }}
  {{- $_ := set . "key" (.key | default .from.key) }}
  {{- $existing := lookup "v1" "ConfigMap" $.Release.Namespace .configMap }}
  {{- /* One that an earlier revision made from values is about to go. */}}
  {{- $isOurs := eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $existing) $.Release.Name }}
  {{- $isFound := and (not $isOurs) (or (dig "data" .key "" $existing) (dig "binaryData" .key "" $existing)) }}
  {{- if or .content .from.name $isFound }}
    {{- $given = append $given . }}
  {{- end }}
{{- end }}
{{- toJson $given }}
{{- end }}

{{/*
The container's variables, as a JSON object of texts. Settings go here and not into flags, so that
env and extraEnv can override every one.
*/}}
{{- define "kwatt.env" -}}
{{- $derived := dict
  "SIM_ADDR" ":18080"
  "SIM_KUBELET" .Values.kubelet
  "SIM_POWER_POLICY" .Values.powerPolicy
  "SIM_RUNS_DIR" "/var/lib/kwatt/runs"
  "SIM_SPEED" .Values.speed
}}
{{- if .Values.state.enabled }}
  {{- $_ := set $derived "SIM_STATE_DIR" "/var/lib/kwatt/state" }}
{{- end }}
{{- if .Values.emulate.enabled }}
  {{- with .Values.emulate }}
    {{- range $name, $value := dict
      "SIM_EMULATE" true
      "SIM_CLUSTER_SPEC" "/etc/kwatt/spec/cluster.yaml"
      "SIM_HWEMU_ROOT" "/var/lib/joulie-hwemu"
      "SIM_HWEMU_FUSE" .fuse
      "SIM_EMULATE_TICK" .tick
      "SIM_EXPORTERS" (join "," .exporters)
      "OTEL_EXPORTER_OTLP_ENDPOINT" .otlp.endpoint
      "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT" .otlp.metricsEndpoint
      "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT" .otlp.logsEndpoint
      "OTEL_METRIC_EXPORT_INTERVAL" .otlp.intervalMs
    }}
      {{- if $value }}
        {{- $_ := set $derived $name $value }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if include "kwatt.tokenSecret" . }}
  {{- $_ := set $derived "SIM_API_TOKEN_FILE" (print "/etc/kwatt/auth/" .Values.auth.key) }}
{{- end }}
{{- range include "kwatt.files" . | fromJsonArray }}
  {{- $_ := set $derived .variable (print .folder "/" .key) }}
{{- end }}
{{- $env := dict }}
{{- range list $derived .Values.env .Values.extraEnv }}
  {{- range $name, $value := . }}
    {{- /* toString would write a million as 1e+06. */}}
    {{- $_ := set $env $name (kindIs "string" $value | ternary $value (toJson $value)) }}
  {{- end }}
{{- end }}
{{- toJson $env }}
{{- end }}
