apiVersion: v1
kind: Service
metadata:
  {{- include "qex.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "qex.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 9090, targetPort: http}
