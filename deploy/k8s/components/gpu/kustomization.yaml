# Each deep training asks for an NVIDIA GPU, and gives it back when it ends.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: training
    behavior: merge
    literals:
      - image=huntaway-gpu
      - "resources={requests: {cpu: 2, memory: 8Gi, ephemeral-storage: 5Gi}, limits: {memory: 16Gi, nvidia.com/gpu: 1}}"
      - "tolerations=[{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]"
      # Set this to nvidia where that is not the nodes' default runtime, as on k3s.
      - runtime_class=null
