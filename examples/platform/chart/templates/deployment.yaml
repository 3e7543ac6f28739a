apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-console
spec:
  selector:
    matchLabels: {console: {{ .Release.Name }}}
  template:
    metadata:
      labels: {console: {{ .Release.Name }}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: console
          image: {{ .Values.image | quote }}
          command: [sleep, "86400"]
          env: [{name: ZOOKEEPER_CONNECT, value: {{ .Values.zookeeper | quote }}}]
