"""Pipeline definitions. `make pipelines` compiles each to the YAML beside it."""
