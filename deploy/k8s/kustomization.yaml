# The whole install: kubectl apply -k deploy/k8s. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
components:
  # Take any of these, in any combination. overlays/ has each alone.
  # - components/exposed
  # - components/gpu
  # - components/outside-stores
  # - components/edges
  - images
