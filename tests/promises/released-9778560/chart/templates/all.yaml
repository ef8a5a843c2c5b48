apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  level: {{ .Values.level }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  password: {{ .Values.password }}
{{- if .Values.worker }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ if eq .Values.worker "held" }}1{{ else }}0{{ end }}
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      # No Pod of it is ever scheduled, so an upgrade waits for as long as it has one.
      schedulerName: none
      containers:
        - {name: main, image: "localhost/web:1", envFrom: [{configMapRef: {name: settings}}]}
{{- end }}
