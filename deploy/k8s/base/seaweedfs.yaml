apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: seaweedfs
spec:
  serviceName: seaweedfs
  selector:
    matchLabels: {app.kubernetes.io/component: seaweedfs}
  template:
    metadata:
      labels: {app.kubernetes.io/component: seaweedfs}
    spec:
      serviceAccountName: huntaway
      terminationGracePeriodSeconds: 60
      initContainers:
        # SeaweedFS acknowledges an S3 write before it is on disk, even with its fsync rule.
        # With this attribute, which new files inherit, the kernel syncs each write for it.
        - name: sync
          image: debian:bookworm-slim  # for chattr
          command:
            - sh
            - -ec
            - |
              mkdir -p "$0" "$1"
              chattr -R +S "$0" "$1" || echo "This volume cannot sync each write, so a power cut may lose the last images." >&2
            - /data/store
            - /data/filerldb2
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
      containers:
        - name: main
          image: chrislusf/seaweedfs:4.18
          command: [weed]
          args:
            - -logtostderr
            - server
            - -dir=/data/store
            # The master, the volume server and the filer ask for no credentials, so they stay on loopback.
            - -ip=127.0.0.1
            - -ip.bind=127.0.0.1
            - -master.port=9333
            - -master.volumeSizeLimitMB=1024
            - -volume.port=8080
            - -volume.max=0  # as many as the disk holds
            - -volume.preStopSeconds=0
            - -filer.port=8888
            - -s3
            - -s3.ip.bind=0.0.0.0
            - -s3.port=8333
            - -s3.port.iceberg=0
          env:
            # The index of names, where the image's own filer.toml also puts it.
            - {name: WEED_LEVELDB2_DIR, value: /data/filerldb2}
            - name: AWS_ACCESS_KEY_ID
              valueFrom: {secretKeyRef: {name: stores, key: AWS_ACCESS_KEY_ID}}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: {secretKeyRef: {name: stores, key: AWS_SECRET_ACCESS_KEY}}
          ports:
            - {name: s3, containerPort: 8333}
          # For 15 s after it starts, /healthz passes but writes that come together get a 500. The pod is not ready
          # until this hook ends. It asks twice, as a new store takes one write first. A full store is let in too.
          lifecycle:
            postStart:
              exec:
                command:
                  - sh
                  - -c
                  - for _ in $(seq 60); do wget -qO/dev/null "$0" && wget -qO/dev/null "$0" && break; sleep 1; done
                  - http://127.0.0.1:9333/dir/assign
          readinessProbe:
            httpGet: {path: /healthz, port: s3}
            timeoutSeconds: 5
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: s3}
            timeoutSeconds: 10
            periodSeconds: 30
            failureThreshold: 10
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 50Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: seaweedfs
spec:
  selector: {app.kubernetes.io/component: seaweedfs}
  ports:
    - {name: s3, port: 8333, targetPort: s3}
