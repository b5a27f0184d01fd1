# Small models, and the method for little data. Use it with a subset; see README.md.
extends: ../../mini_librispeech/conf/vectors.yaml
