# For the tables: two stock Whispers, and the LLM on speech vectors from a CTC model of their fusion.
extends: ../../mini_librispeech/conf/vectors.yaml
encoders:
  whisper: null
  wav2vec2: null
  base: {model: openai/whisper-base}
  small: {model: openai/whisper-small}
frame_ms: 40
ctc: {width: 256, layers: 3, epochs: 10, batch_size: 16, augment: {}}
