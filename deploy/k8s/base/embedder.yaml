apiVersion: apps/v1
kind: Deployment
metadata:
  name: embedder
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: embedder}
  template:
    metadata:
      labels: {app.kubernetes.io/component: embedder}
    spec:
      serviceAccountName: huntaway
      containers:
        - name: main
          args: [embedder, --threads=2]
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          volumeMounts:
            - {name: cache, mountPath: /var/cache/huntaway}
      volumes:
        - {name: cache, emptyDir: {}}
