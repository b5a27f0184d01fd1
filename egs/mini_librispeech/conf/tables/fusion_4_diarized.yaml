# Table 4 on simulated conversations, with wav2vec2 in NeLF's place and its text in the prompt.
extends: fusion_4_diarized
baseline: wav2vec2
hours: null
settings:
  encoders:
    whisper: null
    speaker: {kind: ecapa, model: speechbrain/spkrec-ecapa-voxceleb}
  streams: [wav2vec2, speaker]
  shorten: {units: 8, spell: false}
  prompt: {first_pass: [wav2vec2]}
rows:
  nelf: null
  wav2vec2:
    settings: {streams: [wav2vec2]}
  one_speaker: {of: wav2vec2, system: one_speaker}
