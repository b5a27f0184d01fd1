# Table 6. With a first pass the LLM writes in its own tokens, so those rows cannot start from `fusion`, which spells.
extends: fusion_6_english_first_pass
hours: null
rows:
  fusion+whisper:
    start: null
    settings: {shorten: &words {units: 12, spell: false}, train: &gently {batch_size: 2, lr: 5e-4}}
  fusion+wav2vec2:
    start: null
    settings: {shorten: *words, train: *gently}
  fusion+all:
    start: null
    settings: {shorten: *words, train: *gently}
  text_only+all:
    settings: {train: *gently}
