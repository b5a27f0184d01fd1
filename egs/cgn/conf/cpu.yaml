# A small Whisper and LLM beside NeLF, and the method for little data. Use it with a subset; see README.md.
extends: ../../mini_librispeech/conf/vectors.yaml
encoders:
  wav2vec2: null
  nelf: {kind: nelf, model: nelfproject/NeLF_S2T_Pytorch, code: ~/nelf}
  nelf_subtitle: {kind: nelf, model: nelfproject/NeLF_S2T_Pytorch, code: ~/nelf, decoder: subtitle}
streams: [whisper, nelf]
frame_ms: 60
