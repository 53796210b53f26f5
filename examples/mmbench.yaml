# MMBench's own scheme, so that `circular` is its CircularEval score.
name: mmbench
models:
  - HuggingFaceTB/SmolVLM2-500M-Video-Instruct
probes:
  - {probe: text-options, data: data/MMBench_DEV_EN.tsv, scheme: rotate, wording: vlmevalkit}
