apiVersion: v1
kind: Namespace
metadata:
  name: huntaway
  labels:
    app.kubernetes.io/name: huntaway
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# For pods that have no rights. Add imagePullSecrets here, and to the accounts `bootstrap` and `trainer`.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: huntaway
automountServiceAccountToken: false
