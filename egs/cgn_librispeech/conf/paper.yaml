# The models and settings of Poncelet and Van hamme's bilingual system.
extends: ../../cgn/conf/paper.yaml
encoders:
  nelf_subtitle: null
fusion:
  kind: multihead_gate
llm:
  model: meta-llama/Llama-3.1-8B
prompt:
  text: Transcribe the speech to text in the same language.
