apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: postgres
spec:
  serviceName: postgres
  selector:
    matchLabels: {app.kubernetes.io/component: postgres}
  template:
    metadata:
      labels: {app.kubernetes.io/component: postgres}
    spec:
      serviceAccountName: huntaway
      terminationGracePeriodSeconds: 120
      containers:
        - name: main
          image: postgres:18
          args: [postgres, -c, max_connections=300, -c, shared_buffers=512MB]
          env:
            - {name: POSTGRES_USER, value: huntaway}
            - {name: POSTGRES_DB, value: huntaway}
            - name: POSTGRES_PASSWORD
              valueFrom: {secretKeyRef: {name: stores, key: PGPASSWORD}}
          ports:
            - {name: postgres, containerPort: 5432}
          # No liveness probe: it would cut short a long recovery.
          readinessProbe:
            exec: {command: [pg_isready, --host=127.0.0.1, --port=5432, --username=huntaway]}
            timeoutSeconds: 5
            periodSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 4Gi}
          # The image's own user, whom initdb must find in /etc/passwd.
          securityContext: {runAsUser: 999, runAsGroup: 999}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql}
            - {name: socket, mountPath: /var/run/postgresql}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - {name: socket, emptyDir: {}}
        - {name: shared-memory, emptyDir: {medium: Memory}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 20Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: postgres
spec:
  selector: {app.kubernetes.io/component: postgres}
  ports:
    - {name: postgres, port: 5432, targetPort: postgres}
