title: Encoder fusion on Dutch and English
source: Poncelet and Van hamme, Speech Encoder Fusion for LLM-based Automatic Speech Recognition, table 3
baseline: whisper
hours: 613
columns:
  Dutch clean: {set: test_nl}
  test-clean: {set: test_en}
settings:
  streams: [whisper, nelf]
  prompt: {first_pass: []}
  decode: {combine: false}
rows:
  whisper:
    settings: {streams: [whisper]}
    published: [8.4, 2.9]
  nelf:
    settings: {streams: [nelf]}
    published: [7.4, 10.9]
  concat:
    settings: {fusion: {kind: concat}}
    published: [7.1, 3.9]
  sigmoid_gate:
    settings: {fusion: {kind: sigmoid_gate}}
    published: [6.6, 2.7]
  multihead_gate:
    settings: {fusion: {kind: multihead_gate}}
    published: [6.5, 2.5]
  positional_transformer:
    settings: {fusion: {kind: positional_transformer}}
    published: [6.8, 3.0]
  temporal_transformer:
    settings: {fusion: {kind: temporal_transformer}}
    published: [6.7, 3.1]
