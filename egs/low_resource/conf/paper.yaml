# MEUSLI's models, with the settings that it is tuned by.
extends: ../../meusli/conf/paper.yaml
train: {batch_size: 4, epochs: 10}
run: {cache: true}
