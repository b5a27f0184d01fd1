title: First passes on Fish Fillets
baseline: whisper_own_decoder
set_suffix: _small
rows:
  whisper_own_decoder: {of: fusion, system: "own:whisper"}
  tiny_own_decoder: {of: fusion, system: "own:tiny"}
  fusion: {}
  fusion+whisper:
    start: fusion
    settings: {prompt: {first_pass: [whisper]}}
  fusion+tiny:
    start: fusion
    settings: {prompt: {first_pass: [tiny]}}
  fusion+all:
    start: fusion
    settings: {prompt: {first_pass: [whisper, tiny]}}
  text_only+all:
    settings: {streams: [], prompt: {first_pass: [whisper, tiny]}}
