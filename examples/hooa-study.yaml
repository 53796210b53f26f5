# The MIAVLM paper's tables: models by mode, training without negative instructions, view order.
models:
  - {model: HuggingFaceTB/SmolVLM-256M-Instruct, name: smolvlm, processor: {do_image_splitting: false}}
  - {train: faces, name: miavlm}
  - {train: faces, name: miavlm-no-negatives, negatives: false}
benchmarks:
  faces:
    data: data/celeba/list_attr_celeba.txt
    identities: data/celeba/identity_CelebA.txt
    views: relief
probes:
  - {probe: hooa, benchmark: faces, mode: original}
  - {probe: hooa, benchmark: faces, mode: views}
  - {probe: hooa, benchmark: faces, mode: collage}
  - {probe: view-order, benchmark: faces, limit: 200}
