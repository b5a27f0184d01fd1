# For the tables: two stock Whispers, and few speech vectors. With so little data, first passes carry the words.
extends: ../../mini_librispeech/conf/plain.yaml
encoders:
  wav2vec2: null
  tiny: {model: openai/whisper-tiny, window: trimmed}
frame_ms: 240
train: {epochs: 1, batch_size: 4}
