{{- if .Values.prometheusRule.enabled }}
{{- $settings := .Values.prometheusRule }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "qex.metadata" . | nindent 2 }}
    {{- with $settings.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    - name: qex
      rules:
        {{- $alerts := .Files.Get "files/alerts.yaml" }}
        {{- range $name, $seconds := $settings.seconds }}
        {{- $alerts = replace (printf "${%s}" $name) ($seconds | int64 | toString) $alerts }}
        {{- end }}
        {{- range fromYamlArray $alerts }}
        {{- if not (has .alert $settings.disabled) }}
        {{- $_ := mergeOverwrite .labels $settings.alertLabels }}
        {{- $_ := set .annotations "runbook_url" (printf "%s#%s" ($settings.runbookUrl | default "docs/alerts.md") (lower .alert)) }}
        {{- list . | toYaml | nindent 8 }}
        {{- end }}
        {{- end }}
{{- end }}
