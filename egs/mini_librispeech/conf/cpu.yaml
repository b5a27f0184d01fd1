# No pretrained decoder: the LLM reads the CTC model's text, and helps to choose among its likeliest spellings.
extends: plain.yaml
ctc:
  width: 256
  dropout: 0.1
  epochs: 6
  lr: 2e-3
  batch_size: 2
  augment: {time_mask: 0.05, feature_mask: 0.1}
shorten:
  units: 12
prompt:
  first_pass: [ctc]
train:
  epochs: 1
decode:
  combine: true
  decoders: []
  ctc_beam: 12
