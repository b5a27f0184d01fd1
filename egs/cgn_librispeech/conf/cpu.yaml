# A small Whisper and LLM beside NeLF, and the method for little data. Use it with a subset; see README.md.
extends: ../../cgn/conf/cpu.yaml
encoders:
  nelf_subtitle: null
