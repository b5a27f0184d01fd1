# MEUSLI's models. The table adds the three prompts.
extends: ../../meusli/conf/paper.yaml
train: {epochs: 10}
run: {cache: true}
