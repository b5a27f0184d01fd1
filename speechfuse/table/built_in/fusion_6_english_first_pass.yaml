title: First passes on English
source: Poncelet and Van hamme, Speech Encoder Fusion for LLM-based Automatic Speech Recognition, table 6
baseline: fusion
hours: 976
columns:
  test-clean: {set: test-clean}
  test-other: {set: test-other}
settings:
  streams: [whisper, wav2vec2]
  prompt: {first_pass: []}
  decode: {combine: false}
rows:
  whisper_own_decoder:
    of: fusion
    system: own:whisper
    published: [2.0, 3.7]
  wav2vec2_own_decoder:
    of: fusion
    system: own:wav2vec2
    published: [2.6, 5.3]
  whisper:
    settings: {streams: [whisper]}
    published: [3.2, 6.4]
  wav2vec2:
    settings: {streams: [wav2vec2]}
    published: [3.5, 6.0]
  fusion:
    settings: {fusion: {kind: sigmoid_gate}}
    published: [2.8, 5.5]
  fusion+whisper:
    start: fusion
    settings: {fusion: {kind: sigmoid_gate}, prompt: {first_pass: [whisper]}}
    published: [3.6, 5.8]
  fusion+wav2vec2:
    start: fusion
    settings: {fusion: {kind: sigmoid_gate}, prompt: {first_pass: [wav2vec2]}}
    published: [3.9, 6.2]
  fusion+all:
    start: fusion
    settings: {fusion: {kind: sigmoid_gate}, prompt: {first_pass: [whisper, wav2vec2]}}
    published: [2.1, 3.8]
  text_only+all:
    settings: {streams: [], ctc: null, shorten: null, prompt: {first_pass: [whisper, wav2vec2]}}
    published: [1.4, 3.1]
