# Captioning after four demonstrations, in 24 orders and three kinds. First:
#   vlmaudit views examples/data/celeba/images --out examples/data/views
models:
  - {model: HuggingFaceTB/SmolVLM-256M-Instruct, processor: &whole {do_image_splitting: false}}
  - {model: HuggingFaceTB/SmolVLM2-500M-Video-Instruct, processor: *whole}
probes:
  - &faces {probe: few-shot, data: data/celeba/list_attr_celeba.txt, limit: 8}
  - {<<: *faces, kind: captions, views: data/views}
  - {<<: *faces, kind: images, views: data/views}
