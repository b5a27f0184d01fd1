# The models and settings of Poncelet and Van hamme. README.md lists what was chosen where the paper is silent.
encoders:
  whisper:
    model: openai/whisper-large-v3
  wav2vec2:
    model: facebook/wav2vec2-large-robust-ft-libri-960h
frame_ms: 60
normalize_features: false
fusion:
  kind: sigmoid_gate
  heads: 4
  width:  # each gives about 30 M trainable parameters
    sigmoid_gate: 1248
    multihead_gate: 800
    other: 512
projector:
  hidden: 2048
llm:
  model: meta-llama/Llama-3.1-8B
  four_bit: true
lora:
  rank: 4
  alpha: 16
  dropout: 0.05
prompt:
  text: Transcribe the speech to text
train:
  optimizer: adamw_8bit
  lr: 5e-5
  warmup: 0.1
  batch_size: 128
  epochs: 5
run:
  gradient_checkpointing: true
  micro_batch_tokens: 8192
  decode_batch_tokens: 32768
