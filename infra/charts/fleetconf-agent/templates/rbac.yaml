{{- $parts := .Files.Get "parts.yaml" | fromYaml }}
{{- $account := $parts.serviceAccount.metadata }}

{{- $grants := list }}
{{- range $parts.grants.always }}
  {{- $name := get $.Values (get $parts.renamedBy .name) | default .name }}
  {{- $grants = append $grants (set . "name" $name) }}
{{- end }}
{{- if eq .Values.mode "enforce" }}{{ $grants = concat $grants $parts.grants.enforce }}{{ end }}
{{- if .Values.hostNetwork }}{{ $grants = concat $grants $parts.grants.hostNetwork }}{{ end }}
{{- if .Values.clusterOperator }}{{ $grants = concat $grants $parts.grants.clusterOperator }}{{ end }}
{{- range $kind, $objects := .Values.manages }}
  {{- range $objects }}
    {{- $object := dict "name" (base .) "namespace" (contains "/" . | ternary (dir .) "") }}
    {{- range index $parts.grants.kinds $kind $.Values.mode }}
      {{- $grants = append $grants (merge (dict) $object .) }}
    {{- end }}
    {{- if and (eq $.Values.mode "enforce") $object.namespace (not (has $object.namespace $parts.reviewedNamespaces)) }}
      {{- range $parts.grants.namespace }}
        {{- $grants = append $grants (merge (dict "name" $object.namespace) .) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- range $kind := .Values.grant }}
  {{- $known := get $parts.knownKindNames (lower $kind) }}
  {{- if $known }}
    {{- $grants = concat $grants (index $parts.grants.knownKinds $known $.Values.mode) }}
  {{- else if regexMatch "^[a-z0-9-]+s(\\.[a-z0-9.-]+)?$" $kind }}
    {{- $words := splitList "." $kind }}
    {{- range index $parts.grants.otherKind $.Values.mode }}
      {{- $grant := deepCopy . }}
      {{- if eq .resource "others" }}
        {{- $_ := set (set $grant "resource" (first $words)) "group" (rest $words | join ".") }}
      {{- end }}
      {{- $grants = append $grants $grant }}
    {{- end }}
  {{- else }}
    {{- fail (printf "grant: %q is no kind that fleetconf knows. Give its resource and group, as in externalsecrets.external-secrets.io" $kind) }}
  {{- end }}
{{- end }}

{{- $roles := dict }}
{{- range $grants }}
  {{- $rule := dict "apiGroups" (list .group) "resources" (list .resource) "verbs" .verbs }}
  {{- with .name }}{{ $_ := set $rule "resourceNames" (list .) }}{{ end }}
  {{- $namespace := .namespace | default "" }}
  {{- $_ := set $roles $namespace (append (get $roles $namespace | default list) $rule) }}
{{- end }}

{{- range $namespace, $rules := $roles }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" $account.name }}
{{- with $namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- uniq $rules | toYaml | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $account.name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $account.name }}, namespace: {{ $account.namespace }} }
{{- end }}
