apiVersion: apps/v1
kind: Deployment
metadata:
  name: selector
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: selector}
  template:
    metadata:
      labels: {app.kubernetes.io/component: selector}
    spec:
      serviceAccountName: huntaway
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: selector}
      containers:
        - name: main
          args: [selector, "--listen=0.0.0.0:7002"]
          ports:
            - {name: selector, containerPort: 7002}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 4Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: selector
spec:
  selector: {app.kubernetes.io/component: selector}
  ports:
    - {name: selector, port: 7002, targetPort: selector}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: selector
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: selector}
