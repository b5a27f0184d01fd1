# The LLM gets speech vectors alone: one per character that the CTC model hears.
extends: plain.yaml
frame_ms: 20
ctc:
  width: 128
  dropout: 0.1
  epochs: 8
  lr: 2e-3
  batch_size: 2
  folds: 0
shorten:
  spell: true
train:
  epochs: 1
  lr: 1e-3
  batch_size: 1
