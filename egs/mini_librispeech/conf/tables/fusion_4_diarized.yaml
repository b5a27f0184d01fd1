# Table 4 on simulated conversations, with wav2vec2 in NeLF's place and the CTC model's text in the prompt.
extends: fusion_4_diarized
baseline: wav2vec2
hours: null
settings:
  encoders:
    whisper: null
    speaker: {kind: ecapa, model: speechbrain/spkrec-ecapa-voxceleb}
  streams: [wav2vec2, speaker]
  ctc: {epochs: 5, folds: 2}
  shorten: {units: 12, spell: false}
  prompt: {first_pass: [ctc]}
  train: {lr: 5e-4}
rows:
  nelf: null
  wav2vec2:
    settings: {streams: [wav2vec2]}
  one_speaker: {of: wav2vec2, system: one_speaker}
  concat+turns:
    settings: {fusion: {kind: concat}, prompt: {turns: true}}
  turns_alone: {of: concat+turns, system: ctc}
