# The key clip at the front, middle and back, at the order paper's five resolutions.
models:
  - model: HuggingFaceTB/SmolVLM2-500M-Video-Instruct
    processor: {do_image_splitting: false}
probes:
  - {probe: video, data: data/ucf101, resolution: paper}
