"""The steps of an audit. The command line and the Kubeflow components call the same ones."""
