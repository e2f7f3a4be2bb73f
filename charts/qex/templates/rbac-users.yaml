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
    resources: [qexjobs, profiles, pools, releasetargets, qexqueues, poolusages, queueusages]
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
---
# Aggregated as the right to read Pods' logs is.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-logs
  labels:
    {{- include "qex.labels" . | nindent 4 }}
    {{- if .Values.rbac.aggregate }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    {{- end }}
rules:
  - apiGroups: [qex.dev]
    resources: [logtails]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
---
# Never aggregated: whoever may submit a job need not be able to approve it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-approve
  labels:
    {{- include "qex.labels" . | nindent 4 }}
rules:
  - apiGroups: [qex.dev]
    resources: [qexjobs]
    verbs: [get, list, watch, patch, approve]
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
    resources: [qexqueues, queueusages]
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
