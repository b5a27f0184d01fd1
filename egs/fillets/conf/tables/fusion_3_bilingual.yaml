# A multilingual encoder and an English one. Each row has its encoders' first passes in the prompt.
title: Encoder fusion on Fish Fillets and English
baseline: whisper
set_suffix: _bilingual
settings:
  encoders:
    tiny: null
    wav2vec2: {model: facebook/wav2vec2-base-960h}
  prompt: {first_pass: [whisper, wav2vec2]}
rows:
  whisper_own_decoder: {of: whisper, system: "own:whisper"}
  wav2vec2_own_decoder: {of: whisper, system: "own:wav2vec2"}
  whisper:
    settings: {streams: [whisper], prompt: {first_pass: [whisper]}}
  wav2vec2:
    settings: {streams: [wav2vec2], prompt: {first_pass: [wav2vec2]}}
  sigmoid_gate:
    settings: {fusion: {kind: sigmoid_gate}}
  concat:
    settings: {fusion: {kind: concat}}
  multihead_gate:
    settings: {fusion: {kind: multihead_gate}}
  positional_transformer:
    settings: {fusion: {kind: positional_transformer}}
  temporal_transformer:
    settings: {fusion: {kind: temporal_transformer}}
