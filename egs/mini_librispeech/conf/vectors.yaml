# The LLM gets speech vectors alone: one per piece of a word that the CTC model hears.
extends: plain.yaml
ctc:
  pieces: 100
  width: 256
  dropout: 0.1
  epochs: 10
  lr: 2e-3
  batch_size: 2
  augment: {time_mask: 0.05, feature_mask: 0.1}
  folds: 0
shorten:
  spell: true
train:
  epochs: 1
  batch_size: 2
