# The LLM gets speech vectors alone: one per character that the CTC model hears.
extends: ../../mini_librispeech/conf/vectors.yaml
encoders:
  whisper: {layer: 4}
  wav2vec2: null
frame_ms: 40
ctc: {width: 256, layers: 3, epochs: 20, batch_size: 4, augment: {}}
train: {batch_size: 4}
text:
  spell_numbers: true
score:
  metrics: [cer, wer]
