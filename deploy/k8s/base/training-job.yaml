# The trainer makes a Job of this for each deep training. The values come from the ConfigMap `training`.
apiVersion: batch/v1
kind: Job
metadata:
  labels: {app.kubernetes.io/name: huntaway, app.kubernetes.io/component: training}
spec:
  # A new pod resumes from the last checkpoint. Being evicted does not count as failing.
  backoffLimit: 2
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels: {app.kubernetes.io/name: huntaway, app.kubernetes.io/component: training}
    spec:
      serviceAccountName: huntaway
      enableServiceLinks: false
      restartPolicy: Never
      nodeSelector: {kubernetes.io/arch: amd64}
      runtimeClassName: ${runtime_class}
      tolerations: ${tolerations}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: cache
          image: ${image}
          # It runs again after a node restarts, on files that it may not write to.
          command: [cp, -R, --remove-destination, /var/cache/huntaway/., /mnt/cache]
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /mnt/cache}
      containers:
        - name: main
          image: ${image}
          args: [job, "${training}"]
          env:
            - {name: HUNTAWAY_LOG_FORMAT, value: json}
            - {name: HF_HUB_DISABLE_PROGRESS_BARS, value: "1"}
          envFrom:
            - configMapRef: {name: stores}
            - secretRef: {name: stores}
          resources: ${resources}
          securityContext: *confined
          volumeMounts:
            - {name: cache, mountPath: /var/cache/huntaway}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
