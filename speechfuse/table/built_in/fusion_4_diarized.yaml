title: Encoder fusion for diarized recognition
source: Poncelet and Van hamme, Speech Encoder Fusion for LLM-based Automatic Speech Recognition, table 4
baseline: nelf
hours: 248
set_suffix: _diarized
columns:
  SA-WER: {set: test, metric: sa_wer}
  WER: {set: test}
  confusion: {set: test, metric: speaker_confusion}
settings:
  encoders:
    speaker: {kind: ecapa2, model: Jenthe/ECAPA2}
  streams: [nelf, speaker]
  prompt: {first_pass: []}
  decode: {combine: false}
  score: {metrics: [sa_wer, wer, speaker_confusion]}
rows:
  nelf:
    settings: {streams: [nelf]}
    published: [24.7, 16.8, 7.9]
  cross_attention:
    settings: {fusion: {kind: cross_attention}}
    published: [22.6, 16.3, 6.3]
  concat:
    settings: {fusion: {kind: concat}}
    published: [21.4, 16.2, 5.2]
  sigmoid_gate:
    settings: {fusion: {kind: sigmoid_gate}}
    published: [23.4, 16.3, 7.1]
  multihead_gate:
    settings: {fusion: {kind: multihead_gate}}
    published: [26.8, 21.0, 5.8]
  positional_transformer:
    settings: {fusion: {kind: positional_transformer}}
    published: [19.7, 16.4, 3.3]
  temporal_transformer:
    settings: {fusion: {kind: temporal_transformer}}
    published: [18.1, 14.5, 3.6]
