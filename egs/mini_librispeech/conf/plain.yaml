# The papers' method on small models: a speech vector per 60 ms, and everything trained together from random weights.
encoders:
  whisper:
    model: openai/whisper-base
    window: trimmed
  wav2vec2:
    model: facebook/wav2vec2-base-960h
fusion:
  width: 256
projector:
  hidden: 1024
llm:
  model: HuggingFaceTB/SmolLM2-135M-Instruct
lora:
  rank: 16
  alpha: 32
  dropout: 0
prompt:
  text: "Transcript: "
train:
  epochs: 2
  lr: 5e-4
  batch_size: 4
