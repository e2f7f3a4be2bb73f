{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "qex.name" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "qex.labels" . | fromYaml) .Values.dashboard.labels | toYaml | nindent 4 }}
data:
  qex.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
