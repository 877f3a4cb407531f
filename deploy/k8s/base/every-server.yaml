apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: main
          env:
            - name: HUNTAWAY_TOKEN
              valueFrom: {secretKeyRef: {name: services, key: token}}
            - {name: HUNTAWAY_CERTIFICATE, value: /etc/huntaway/tls/certificate}
            - {name: HUNTAWAY_KEY, value: /etc/huntaway/tls/key}
            - {name: HUNTAWAY_AUTHORITY, value: /etc/huntaway/tls/authority}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
            periodSeconds: 5
          # It serves on until every node has stopped sending it new connections.
          lifecycle:
            preStop: {sleep: {seconds: 5}}
          volumeMounts:
            - {name: tls, mountPath: /etc/huntaway/tls, readOnly: true}
      volumes:
        - name: tls
          secret:
            secretName: certificate
            defaultMode: 0440
            items:
              - {key: certificate, path: certificate}
              - {key: key, path: key}
              - {key: authority, path: authority}
