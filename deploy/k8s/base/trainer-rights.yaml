apiVersion: v1
kind: ServiceAccount
metadata:
  name: trainer
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trainer
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: trainer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: trainer}
subjects:
  - {kind: ServiceAccount, name: trainer}
---
# Whoever may make a Job may give it any of the namespace's Secrets, volumes and accounts. This takes that away.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: huntaway-training
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE, DELETE]}
  matchConditions:
    - name: by-the-trainer
      expression: request.userInfo.username == 'system:serviceaccount:' + request.namespace + ':trainer'
  variables:
    - name: job
      expression: "request.operation == 'DELETE' ? oldObject : object"
    - name: pod
      expression: variables.job.spec.template.spec
    - name: containers
      expression: variables.pod.containers + variables.pod.?initContainers.orValue([])
  validations:
    - message: the trainer's Jobs are named training-NUMBER, and their pods labelled as training
      expression: >-
        variables.job.metadata.name.matches('^training-[0-9]+$') &&
        variables.job.spec.template.metadata.?labels[?'app.kubernetes.io/component'].orValue('') == 'training'
    - message: a training runs as the service account huntaway
      expression: variables.pod.?serviceAccountName.orValue('') == 'huntaway'
    - message: a training mounts only emptyDir and configMap volumes
      expression: variables.pod.?volumes.orValue([]).all(v, has(v.emptyDir) || has(v.configMap))
    - message: a training reads no Secret but stores
      expression: >-
        variables.containers.all(c,
          c.?envFrom.orValue([]).all(e, e.?secretRef.?name.orValue('stores') == 'stores') &&
          c.?env.orValue([]).all(e, e.?valueFrom.?secretKeyRef.?name.orValue('stores') == 'stores'))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: huntaway-training
spec:
  policyName: huntaway-training
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels: {app.kubernetes.io/name: huntaway}
