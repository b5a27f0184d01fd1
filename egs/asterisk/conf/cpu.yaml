# The quick start. It suits twelve minutes of training speech and two cores.
encoders:
  whisper:
    model: openai/whisper-tiny
  wav2vec2:
    model: facebook/wav2vec2-base-960h
frame_ms: 240  # the first passes carry the words here, so few speech vectors are enough
fusion:
  kind: sigmoid_gate
  width: 256
projector:
  hidden: 512
llm:
  model: HuggingFaceTB/SmolLM2-135M-Instruct
lora:
  rank: 8
  dropout: 0
prompt:
  first_pass: [wav2vec2, whisper]
  text: "Transcript: "
text:
  spell_numbers: true
train:
  epochs: 2
  lr: 1e-3
  batch_size: 8
decode:
  combine: true  # the LLM chooses among its own text and the first passes
