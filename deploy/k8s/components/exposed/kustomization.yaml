# Opens Huntaway to cameras and people outside the cluster, at one address.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
namespace: huntaway
secretGenerator:
  - name: certificate
    behavior: merge
    literals:
      # The name or IPv4 address of the load balancer. It goes in the certificate, join strings and links.
      - host=huntaway.example.org
      # Any other names or addresses for the certificate, with commas between them.
      - aliases=
resources:
  - public.yaml
patches:
  - path: addresses.yaml
  - target: {kind: Job, name: bootstrap}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--names=$(HOST),$(ALIASES)"}
