apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [account.yaml, cache.yaml, mlflow.yaml]
labels:
  - pairs: {app.kubernetes.io/part-of: vlmaudit}
configMapGenerator:
  - name: vlmaudit
    options: {disableNameSuffixHash: true}  # the pipeline reads it by name
    literals:
      - MLFLOW_TRACKING_URI=http://vlmaudit-mlflow:5000
