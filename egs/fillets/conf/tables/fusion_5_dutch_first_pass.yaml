title: First passes on Fish Fillets
baseline: fusion
rows:
  base_own_decoder: {of: fusion, system: "own:base"}
  small_own_decoder: {of: fusion, system: "own:small"}
  fusion: {}
  fusion+base:
    start: fusion
    settings: {prompt: {first_pass: [base]}}
  fusion+small:
    start: fusion
    settings: {prompt: {first_pass: [small]}}
  fusion+all:
    start: fusion
    settings: {prompt: {first_pass: [base, small]}}
  text_only+all:
    settings: {streams: [], ctc: null, shorten: null, prompt: {first_pass: [base, small]}}
