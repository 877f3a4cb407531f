# These Secrets are empty. The Job fills them once, and applying them again leaves what they hold.
apiVersion: v1
kind: Secret
metadata:
  name: stores
---
apiVersion: v1
kind: Secret
metadata:
  name: services
---
apiVersion: v1
kind: Secret
metadata:
  name: authority
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: bootstrap
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: bootstrap
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [stores, services, authority, certificate]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: bootstrap
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: bootstrap}
subjects:
  - {kind: ServiceAccount, name: bootstrap}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: bootstrap
spec:
  # A Job cannot be changed. This one goes as soon as it has succeeded, so each apply runs it again.
  ttlSecondsAfterFinished: 0
  # Until then it stays, with its log.
  backoffLimit: 10000
  template:
    metadata:
      labels: {app.kubernetes.io/component: bootstrap}
      annotations: {certificate: certificate}
    spec:
      serviceAccountName: bootstrap
      restartPolicy: OnFailure
      nodeSelector: {kubernetes.io/arch: amd64}
      containers:
        - name: main
          image: huntaway-server
          args: [bootstrap, --stores, --certificate=$(CERTIFICATE), --names=$(NAMES)]
          env:
            - {name: HUNTAWAY_LOG_FORMAT, value: json}
            - name: HUNTAWAY_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: CERTIFICATE
              valueFrom: {fieldRef: {fieldPath: "metadata.annotations['certificate']"}}
            - name: NAMES
              valueFrom: {secretKeyRef: {name: certificate, key: names}}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
