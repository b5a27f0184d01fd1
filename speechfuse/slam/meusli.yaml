# MEUSLI with EuroLLM-1.7B, by Concina, Fong, Matassoni and Brutti.
encoders:
  whisper:
    model: openai/whisper-large-v3-turbo
    window: full
frame_ms: 100  # k = 5
normalize_features: false
projector:
  hidden: 2048
llm:
  model: utter-project/EuroLLM-1.7B-Instruct
lora:
  rank: 8
  alpha: 32
  dropout: 0.05
  targets: [q_proj, v_proj]
prompt:
  text: "USER: Transcribe speech to text. \n ASSISTANT:"
  joined: true
train:
  optimizer: adamw
  weight_decay: 0  # which makes it Adam
  lr: 1e-4
  epochs: 3
  batch_size: 8
decode:
  beam: 4
