{{- /* Makes new work wait for its turn. It fails open, and matches nothing that has not asked for a Queue. */ -}}
{{- $settings := .Values.existingWork | default dict }}
{{- if ($settings.admissionPolicy).enabled }}
{{- $version := "" }}
{{- range list "admissionregistration.k8s.io/v1beta1" "admissionregistration.k8s.io/v1" }}
{{- if $.Capabilities.APIVersions.Has (printf "%s/MutatingAdmissionPolicy" .) }}{{ $version = . }}{{ end }}
{{- end }}
{{- if not $version }}
{{- fail "existingWork.admissionPolicy needs MutatingAdmissionPolicy, which this cluster does not serve. For `helm template`, pass --api-versions admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" }}
{{- end }}
{{- $queues := $settings.admissionPolicy.namespaces | default dict }}
{{- $labelled := "object.metadata.?labels[?'qex.dev/queue'].hasValue()" }}
{{- $chosen := printf "request.namespace in %s" (keys $queues | sortAlpha | toJson) }}
{{- range $resource, $on := dict "jobs" $settings.batchJobs "pods" $settings.gatedPods }}
{{- if $on }}
{{- $name := printf "%s-existing-%s" (include "qex.name" $) $resource }}
---
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "qex.labels" $ | nindent 4 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  matchConstraints:
    objectSelector:
      matchExpressions:
        - {key: qex.dev/role, operator: DoesNotExist}
        - {key: app.kubernetes.io/component, operator: NotIn, values: [affinity-assistant]}
    resourceRules:
      - {apiGroups: [{{ eq $resource "jobs" | ternary "batch" "" | quote }}], apiVersions: [v1], operations: [CREATE], resources: [{{ $resource }}]}
  matchConditions:
    {{- if eq $resource "jobs" }}
    - name: asks
      expression: {{ printf "%s || %s" $labelled $chosen | quote }}
    {{- else }}
    - name: can-be-gated
      expression: object.spec.?nodeName.orValue('') == ''
    - name: asks
      expression: >-
        {{ $labelled }} || {{ $chosen }} && object.spec.restartPolicy != 'Always'
        && !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'Job')
    {{- end }}
  mutations:
    {{- if $queues }}
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: >-
          {{ $labelled }} ? Object{}
          : Object{metadata: Object.metadata{labels: {'qex.dev/queue': {{ toJson $queues }}[request.namespace]} } }
    {{- end }}
    - patchType: ApplyConfiguration
      applyConfiguration:
        {{- if eq $resource "jobs" }}
        expression: "Object{spec: Object.spec{suspend: true} }"
        {{- else }}
        expression: "Object{spec: Object.spec{schedulingGates: [Object.spec.schedulingGates{name: 'qex.dev/queue'}]} }"
        {{- end }}
---
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "qex.labels" $ | nindent 4 }}
spec:
  policyName: {{ $name }}
{{- end }}
{{- end }}
{{- end }}
