apiVersion: apps/v1
kind: Deployment
metadata:
  name: annotator
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: annotator}
  template:
    metadata:
      labels: {app.kubernetes.io/component: annotator}
    spec:
      serviceAccountName: huntaway
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: annotator}
      containers:
        - name: main
          args:
            - annotator
            - --listen=0.0.0.0:7001
            - --page=0.0.0.0:8443
            - --page-plain=127.0.0.1:8787  # for kubectl port-forward
            - --selector=selector:7002
            - --trainer=trainer:7003
          env:
            - {name: HUNTAWAY_PUBLIC_PAGE, value: "http://127.0.0.1:8787"}
            # For commands run with kubectl exec.
            - {name: HUNTAWAY_SERVER, value: "localhost:7001"}
          ports:
            - {name: annotator, containerPort: 7001}
            - {name: page, containerPort: 8443}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: annotator
spec:
  selector: {app.kubernetes.io/component: annotator}
  ports:
    - {name: annotator, port: 7001, targetPort: annotator}
    - {name: page, port: 443, targetPort: page}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: annotator
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: annotator}
