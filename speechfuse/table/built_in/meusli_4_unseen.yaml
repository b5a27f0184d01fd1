title: MEUSLI on an unseen language
source: "Concina, Fong, Matassoni and Brutti, MEUSLI: a Multilingual Projector for LLM-based ASR and Beyond, table 4"
baseline: from_scratch
settings:
  replay: null
columns:
  WER: {set: test}
rows:
  from_scratch:
    pretrained: false
    for_lang: {uk: {}, sq: {train: {epochs: 5}}}
    published:
      WER: {uk: 20.43, sq: 389.12}
  multilingual_as_is:
    pretrained: true
    settings: {train: {epochs: 0}}
    published:
      WER: {uk: 107, sq: 166}
  multilingual_tuned:
    pretrained: true
    for_lang: {uk: {}, sq: {train: {epochs: 5}}}
    published:
      WER: {uk: 16.34, sq: 75.61}
