apiVersion: apps/v1
kind: Deployment
metadata:
  name: annotator
spec:
  template:
    spec:
      containers:
        - name: main
          env:
            - name: HOST
              valueFrom: {secretKeyRef: {name: certificate, key: host}}
            - {name: HUNTAWAY_PUBLIC_ANNOTATOR, value: "$(HOST):7001"}
            - {name: HUNTAWAY_PUBLIC_SELECTOR, value: "$(HOST):7002"}
            - {name: HUNTAWAY_PUBLIC_TRAINER, value: "$(HOST):7003"}
            - {name: HUNTAWAY_PUBLIC_PAGE, value: "https://$(HOST)"}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: bootstrap
spec:
  template:
    spec:
      containers:
        - name: main
          env:
            - name: HOST
              valueFrom: {secretKeyRef: {name: certificate, key: host}}
            - name: ALIASES
              valueFrom: {secretKeyRef: {name: certificate, key: aliases}}
