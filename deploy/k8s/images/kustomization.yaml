# scripts/images writes this file.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  - {name: huntaway-server, newName: registry.invalid/huntaway-server, newTag: "run-scripts-images"}
  - {name: huntaway-gpu, newName: registry.invalid/huntaway-gpu, newTag: "run-scripts-images"}
  - {name: huntaway-edge, newName: registry.invalid/huntaway-edge, newTag: "run-scripts-images"}
