# Each port leads to the pods that have a port of its name. TLS passes through, and ends at the pod.
apiVersion: v1
kind: Service
metadata:
  name: public
spec:
  type: LoadBalancer
  selector: {app.kubernetes.io/name: huntaway}
  ports:
    - {name: page, port: 443, targetPort: page}
    - {name: annotator, port: 7001, targetPort: annotator}
    - {name: selector, port: 7002, targetPort: selector}
    - {name: trainer, port: 7003, targetPort: trainer}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: public
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [annotator, selector, trainer]}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8443}, {port: 7001}, {port: 7002}, {port: 7003}]
