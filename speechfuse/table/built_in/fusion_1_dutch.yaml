title: Encoder fusion on Dutch
source: Poncelet and Van hamme, Speech Encoder Fusion for LLM-based Automatic Speech Recognition, table 1
baseline: whisper
hours: 254
columns:
  clean: {set: test}
  other: {set: broadcast}
settings:
  streams: [whisper, nelf]
  prompt: {first_pass: []}
  decode: {combine: false}
rows:
  whisper:
    settings: {streams: [whisper]}
    published: [8.3, 11.5]
  nelf:
    settings: {streams: [nelf]}
    published: [7.5, 9.0]
  concat:
    settings: {fusion: {kind: concat}}
    published: [7.2, 8.9]
  sigmoid_gate:
    settings: {fusion: {kind: sigmoid_gate}}
    published: [7.1, 8.4]
  multihead_gate:
    settings: {fusion: {kind: multihead_gate}}
    published: [7.0, 8.7]
  positional_transformer:
    settings: {fusion: {kind: positional_transformer}}
    published: [7.1, 8.7]
  temporal_transformer:
    settings: {fusion: {kind: temporal_transformer}}
    published: [6.8, 8.3]
