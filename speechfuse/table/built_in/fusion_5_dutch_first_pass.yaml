title: First passes on Dutch
source: Poncelet and Van hamme, Speech Encoder Fusion for LLM-based Automatic Speech Recognition, table 5
baseline: fusion
hours: 254
columns:
  clean: {set: test}
  other: {set: broadcast}
settings:
  streams: [whisper, nelf]
  prompt: {first_pass: []}
  decode: {combine: false}
rows:
  whisper_own_decoder:
    of: fusion
    system: own:whisper
    published: [11.3, 13.1]
  nelf_own_decoder:
    of: fusion
    system: own:nelf
    published: [6.8, 8.2]
  whisper:
    settings: {streams: [whisper]}
    published: [8.3, 11.5]
  nelf:
    settings: {streams: [nelf]}
    published: [7.5, 9.0]
  fusion:
    settings: {fusion: {kind: temporal_transformer}}
    published: [6.8, 8.3]
  fusion+nelf_verbatim:
    start: fusion
    settings: {fusion: {kind: temporal_transformer}, prompt: {first_pass: [nelf]}}
    published: [6.4, 7.8]
  fusion+nelf_subtitle:
    start: fusion
    settings: {fusion: {kind: temporal_transformer}, prompt: {first_pass: [nelf_subtitle]}}
    published: [5.9, 7.5]
  fusion+whisper:
    start: fusion
    settings: {fusion: {kind: temporal_transformer}, prompt: {first_pass: [whisper]}}
    published: [6.0, 7.7]
  fusion+all:
    start: fusion
    settings: {fusion: {kind: temporal_transformer}, prompt: {first_pass: [whisper, nelf, nelf_subtitle]}}
    published: [5.6, 7.8]
  text_only+all:
    settings: {streams: [], ctc: null, shorten: null, prompt: {first_pass: [whisper, nelf, nelf_subtitle]}}
    published: [6.0, 8.1]
