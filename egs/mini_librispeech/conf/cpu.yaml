# No pretrained decoder: the LLM reads the CTC model's text, and helps to choose among its likeliest spellings.
extends: vectors.yaml
ctc:
  epochs: 3
  folds: 2
shorten:
  units: 12
  spell: false
prompt:
  first_pass: [ctc]
train:
  batch_size: 4
  lr: 5e-4
decode:
  combine: true
  decoders: []
  ctc_beam: 12
