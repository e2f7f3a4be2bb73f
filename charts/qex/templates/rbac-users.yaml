{{- /* Nobody but the operator writes a status, and no role here writes a QexQueue. */ -}}
{{- $name := include "qex.name" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-view
  labels:
    {{- include "qex.labels" . | nindent 4 }}
    {{- if .Values.rbac.aggregate }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    {{- end }}
rules:
  - apiGroups: [qex.dev]
    resources: [qexjobs, profiles, pools, releasetargets, qexqueues]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-edit
  labels:
    {{- include "qex.labels" . | nindent 4 }}
    {{- if .Values.rbac.aggregate }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    {{- end }}
rules:
  - apiGroups: [qex.dev]
    resources: [qexjobs, profiles, pools, releasetargets]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
{{- with .Values.rbac.queueReaders }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-queue-reader
  labels:
    {{- include "qex.labels" $ | nindent 4 }}
rules:
  - apiGroups: [qex.dev]
    resources: [qexqueues]
    verbs: [get, list, watch]
  # So that `qex` can say when no operator is running.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [qex]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-queue-reader
  labels:
    {{- include "qex.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-queue-reader}
subjects:
  {{- range . }}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ quote . }}}
  {{- end }}
{{- end }}
