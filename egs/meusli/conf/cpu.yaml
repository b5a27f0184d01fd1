# Small models, and a CTC model to align the speech for the LLM. For a few hours of audio in all.
encoders:
  whisper: {model: openai/whisper-base}
frame_ms: 40
projector: {hidden: 1024}
ctc: {width: 256, layers: 3, dropout: 0.1, epochs: 10, lr: 2e-3, augment: {}, folds: 0}
shorten: {spell: true}
llm: {model: HuggingFaceTB/SmolLM2-135M-Instruct}
lora: {rank: 16, alpha: 32, dropout: 0}
prompt: {text: "Transcript: "}
train: {epochs: 1, lr: 1e-3, batch_size: 4}
