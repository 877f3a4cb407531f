apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9108"
    spec:
      # The only one that the server's image is built for.
      nodeSelector: {kubernetes.io/arch: amd64}
      terminationGracePeriodSeconds: 45
      containers:
        - name: main
          image: huntaway-server
          envFrom:
            - configMapRef: {name: settings}
            - configMapRef: {name: stores}
          # Named one by one, so that a container waits until the Secret has been filled.
          env:
            - name: PGPASSWORD
              valueFrom: {secretKeyRef: {name: stores, key: PGPASSWORD}}
            - name: AWS_ACCESS_KEY_ID
              valueFrom: {secretKeyRef: {name: stores, key: AWS_ACCESS_KEY_ID}}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: {secretKeyRef: {name: stores, key: AWS_SECRET_ACCESS_KEY}}
          ports:
            - {name: metrics, containerPort: 9108}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
            periodSeconds: 20
