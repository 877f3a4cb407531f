apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: outside-stores
spec:
  podSelector:
    matchExpressions:
      - key: app.kubernetes.io/component
        operator: In
        values: [annotator, selector, trainer, embedder, training]
  policyTypes: [Egress]
  egress:
    # Those of the two URLs in kustomization.yaml.
    - ports: [{port: 5432}, {port: 443}]
