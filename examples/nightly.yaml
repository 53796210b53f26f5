# vlmaudit schedule examples/nightly.yaml --cron '0 3 * * *' --gpus 1 --host URL
name: nightly
shards: 4
models:
  - {model: "s3://models/checkpoints/latest", name: candidate}
  - {model: my-model, endpoint: "https://llm.example.com/v1", name: production}
probes:
  - {probe: text-options, data: "s3://data/questions.jsonl", name: questions}
