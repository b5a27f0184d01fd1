title: Adding a language to MEUSLI
source: "Concina, Fong, Matassoni and Brutti, MEUSLI: a Multilingual Projector for LLM-based ASR and Beyond, table 5"
baseline: base
columns:
  FLEURS: {set: test_fleurs}
  new language: {set: test}
rows:
  base:
    pretrained: true
    settings: {train: {epochs: 0}}
    published:
      FLEURS: {es: 4.09, de: 7.79, fr: 7.83, it: 3.32, en: 6.34, da: 14.65, pl: 8.68, cs: 11.32}
  tuned_on_uk:
    pretrained: true
    settings: {replay: null}
    published:
      FLEURS: {es: 90.34, de: 15.50, fr: 68.90, it: 39.28, en: 9.02, da: 40.02, pl: 100.6, cs: 108.0}
      new language: {uk: 16.34}
  tuned_with_replay:
    pretrained: true
    settings: {replay: {utterances: 1000}}
    published:
      FLEURS: {es: 4.82, de: 9.54, fr: 7.96, it: 5.94, en: 5.20, da: 18.67, pl: 10.95, cs: 15.21}
      new language: {uk: 17.56}
