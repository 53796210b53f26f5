name: Audit on kind
on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
permissions:
  contents: read
jobs:
  kind:
    runs-on: ubuntu-latest  # has Docker, kind and kubectl
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - name: Make room for the images
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: make kind-up
      - run: make kind-test
      - name: Show the pods
        if: failure()
        env:
          KUBECONFIG: .tools/kind-kubeconfig
        run: |
          kubectl -n kubeflow get pods,pvc
          kubectl -n kubeflow logs -l pipeline/runid --all-containers --prefix --tail 60
      - if: always()
        run: make kind-down
