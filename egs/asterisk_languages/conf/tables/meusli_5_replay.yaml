# Table 5 in small. The published figures are for other languages and data, and are left out.
title: Adding Italian to a model of English, Spanish and French
baseline: base
rows:
  base: {pretrained: true, settings: {train: {epochs: 0}}}
  from_scratch: {pretrained: false}
  tuned: {pretrained: true, settings: {replay: null}}
  tuned_with_replay: {pretrained: true}
