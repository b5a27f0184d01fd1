# For table 4, whose streams are narrower: these widths keep the models near 30 M trainable parameters.
extends: paper.yaml
fusion:
  width:
    sigmoid_gate: 4032
    multihead_gate: 1152
    cross_attention: 1152
    other: 624
