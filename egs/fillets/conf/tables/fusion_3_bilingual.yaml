title: Encoder fusion on Fish Fillets and English
baseline: base
set_suffix: _bilingual
rows:
  base:
    settings: {streams: [base]}
  small:
    settings: {streams: [small]}
  concat:
    settings: {fusion: {kind: concat}}
  sigmoid_gate:
    settings: {fusion: {kind: sigmoid_gate}}
  multihead_gate:
    settings: {fusion: {kind: multihead_gate}}
  positional_transformer:
    settings: {fusion: {kind: positional_transformer}}
  temporal_transformer:
    settings: {fusion: {kind: temporal_transformer}}
