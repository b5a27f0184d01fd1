title: Transcription, translation and topic together
source: "Concina, Fong, Matassoni and Brutti, MEUSLI: a Multilingual Projector for LLM-based ASR and Beyond, table 6"
baseline: scratch.mono
settings:
  replay: null
  prompt:
    text: Transcribe speech to text.
    translation: "Perform speech translation into English using the preceding audio:"
    topic: >-
      Classify the topic of the spoken utterance into one of the following labels: science/technology, travel,
      politics, sports, health, entertainment, geography.
    topics: [science/technology, travel, politics, sports, health, entertainment, geography]
columns:
  WER: {set: test, metric: wer}
  BLEU: {set: test, metric: bleu}
  accuracy: {set: test, metric: accuracy}
  macro-F1: {set: test, metric: macro_f1}
rows:
  scratch.mono:
    pretrained: false
    published:
      WER: {it: 129.0, es: 121.6, gl: 158.4, cs: 156.5, fi: 162.0}
      BLEU: {it: 0.8, es: 0.5, gl: 0.9, cs: 0.3, fi: 0.5}
      accuracy: {it: 71.8, es: 54.5, gl: 54.3, cs: 53.0, fi: 33.1}
      macro-F1: {it: 69.3, es: 55.1, gl: 42.3, cs: 43.6, fi: 10.3}
  scratch.multi:
    pretrained: false
    train_suffix: _all
    published:
      WER: {it: 12.6, es: 9.8, gl: 34.0, cs: 43.1, fi: 53.0}
      BLEU: {it: 43.3, es: 47.3, gl: 34.3, cs: 22.2, fi: 15.9}
      accuracy: {it: 66.1, es: 67.7, gl: 67.0, cs: 60.8, fi: 57.5}
      macro-F1: {it: 68.4, es: 69.1, gl: 69.0, cs: 63.9, fi: 59.8}
  meusli.mono:
    pretrained: true
    published:
      WER: {it: 3.4, es: 4.2, gl: 10.2, cs: 11.0, fi: 17.3}
      BLEU: {it: 54.6, es: 56.2, gl: 46.8, cs: 40.7, fi: 27.0}
      accuracy: {it: 84.3, es: 84.7, gl: 83.6, cs: 77.4, fi: 78.0}
      macro-F1: {it: 82.3, es: 83.3, gl: 81.6, cs: 76.9, fi: 74.5}
  meusli.multi:
    pretrained: true
    train_suffix: _all
    published:
      WER: {it: 3.7, es: 4.7, gl: 11.1, cs: 12.9, fi: 18.6}
      BLEU: {it: 54.5, es: 55.5, gl: 47.5, cs: 39.3, fi: 26.6}
      accuracy: {it: 86.8, es: 86.4, gl: 86.1, cs: 86.7, fi: 81.7}
      macro-F1: {it: 86.4, es: 85.1, gl: 85.0, cs: 86.1, fi: 79.2}
