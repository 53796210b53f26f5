apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kubeflow
resources: [../../base]
configMapGenerator:
  - {name: vlmaudit, behavior: merge, envs: [settings.env]}
components: [../../images]
patches:
  # Shards on several nodes share the cache. Add a storageClassName if the default class cannot.
  - patch: |
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: vlmaudit-cache
      spec:
        accessModes: [ReadWriteMany]
        resources:
          requests: {storage: 200Gi}
