title: Encoder fusion on English
source: Poncelet and Van hamme, Speech Encoder Fusion for LLM-based Automatic Speech Recognition, table 2
baseline: whisper
hours: 976
columns:
  test-clean: {set: test-clean}
  test-other: {set: test-other}
settings:
  streams: [whisper, wav2vec2]
  prompt: {first_pass: []}
  decode: {combine: false}
rows:
  whisper:
    settings: {streams: [whisper]}
    published: [3.2, 6.4]
  wav2vec2:
    settings: {streams: [wav2vec2]}
    published: [3.5, 6.0]
  concat:
    settings: {fusion: {kind: concat}}
    published: [3.3, 6.2]
  sigmoid_gate:
    settings: {fusion: {kind: sigmoid_gate}}
    published: [2.8, 5.5]
  multihead_gate:
    settings: {fusion: {kind: multihead_gate}}
    published: [3.0, 6.0]
  positional_transformer:
    settings: {fusion: {kind: positional_transformer}}
    published: [3.5, 6.2]
  temporal_transformer:
    settings: {fusion: {kind: temporal_transformer}}
    published: [3.1, 5.9]
