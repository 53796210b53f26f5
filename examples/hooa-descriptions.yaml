# The MIAVLM paper's own set-up: questions rewritten from CelebAText-HQ, HFGI3D views, a GPU.
models:
  - HuggingFaceM4/idefics2-8b
  - {train: faces, preset: paper}
benchmarks:
  faces:
    data: data/CelebAText-HQ/captions
    limit: 1430
    writer: {model: 01-ai/Yi-34B-Chat, endpoint: "http://127.0.0.1:8000/v1"}
    views: hfgi3d
    view_weights: data/ffhq512-128.pkl
probes:
  - {probe: hooa, benchmark: faces, mode: original}
  - {probe: hooa, benchmark: faces, mode: views}
