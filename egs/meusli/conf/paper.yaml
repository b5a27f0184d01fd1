# The models and settings of Concina, Fong, Matassoni and Brutti. README.md lists the differences.
extends: ../../../speechfuse/slam/meusli.yaml
train:
  warmup_steps: 1000
run:
  cache: false  # the frames of the full 30 s window would take about 19 TB
  checkpoint_steps: 2000  # a step is only eight utterances
  micro_batch_tokens: 4096
  decode_batch_tokens: 32768
