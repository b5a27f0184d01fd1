title: MEUSLI on a language with little data
source: "Concina, Fong, Matassoni and Brutti, MEUSLI: a Multilingual Projector for LLM-based ASR and Beyond, table 3"
baseline: from_scratch
settings:
  replay: null
columns:
  WER: {set: test}
rows:
  from_scratch:
    pretrained: false
    published:
      WER: {br: 84.3, mt: 45.8}
  multilingual_as_is:
    pretrained: true
    settings: {train: {epochs: 0}}
    published:
      WER: {br: 95.7, mt: 58.8}
  multilingual_tuned:
    pretrained: true
    published:
      WER: {br: 79.7, mt: 39.4}
  from_scratch+adapted:
    pretrained: false
    for_lang:
      br: {encoders: {whisper: {model: Bretagne/whisper-large-v3-turbo-audio_breton-transcription_breton}}}
      mt: {encoders: {whisper: {model: carlosdanielhernandezmena/whisper-largev2-maltese-8k-steps-64h}}}
    published:
      WER: {br: 27.7, mt: 18.0}
  multilingual_tuned+adapted:
    pretrained: true
    for_lang:
      br: {encoders: {whisper: {model: Bretagne/whisper-large-v3-turbo-audio_breton-transcription_breton}}}
      mt: {encoders: {whisper: {model: carlosdanielhernandezmena/whisper-largev2-maltese-8k-steps-64h}}}
    published:
      WER: {br: 24.5, mt: 23.7}
