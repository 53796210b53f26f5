apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kubeflow
resources: [../../base]
configMapGenerator:
  - {name: vlmaudit, behavior: merge, envs: [settings.env]}
components: [../../images]
