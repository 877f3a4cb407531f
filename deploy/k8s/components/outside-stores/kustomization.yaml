# Uses your own PostgreSQL and S3. The services wait until you have made the Secret `stores`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
namespace: huntaway
configMapGenerator:
  - name: stores
    behavior: merge
    options: {disableNameSuffixHash: true}
    literals:
      - HUNTAWAY_DATABASE=postgresql://huntaway@postgres.example.org:5432/huntaway?sslmode=verify-full
      - HUNTAWAY_BLOBS=https://s3.example.org/huntaway
resources:
  - network.yaml
patches:
  - target: {name: postgres|seaweedfs}
    patch: "{$patch: delete, kind: Any, metadata: {name: any}}"
  - target: {kind: Secret, name: stores}
    patch: "{$patch: delete, kind: Any, metadata: {name: any}}"
  - target: {kind: Job, name: bootstrap}
    patch: |
      - {op: test, path: /spec/template/spec/containers/0/args/1, value: --stores}
      - {op: remove, path: /spec/template/spec/containers/0/args/1}
  - target: {kind: Role, name: bootstrap}
    patch: |
      - {op: test, path: /rules/0/resourceNames/0, value: stores}
      - {op: remove, path: /rules/0/resourceNames/0}
