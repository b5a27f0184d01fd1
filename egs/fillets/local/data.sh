#!/usr/bin/env bash
# Stage 1. Usage: local/data.sh CORPUS OUT LANG
set -euo pipefail
speechfuse prepare fillets "$1" "$2" --lang "$3"
speechfuse subset "$2/train" "$2/train_small" --minutes 10
speechfuse subset "$2/valid" "$2/valid_small" --minutes 2
speechfuse subset "$2/test" "$2/test_small" --minutes 8

# The bilingual table takes its English from the other recipe, once that has run its stage 1.
english=../mini_librispeech/data
[ -d $english/test ] || exit 0
speechfuse subset $english/train_15 "$2/english/train" --minutes 10
speechfuse subset $english/valid "$2/english/valid" --minutes 2
speechfuse subset $english/test "$2/english/test" --minutes 8
for name in train valid test; do
    speechfuse merge "$2/${name}_small" "$2/english/$name" "$2/${name}_bilingual"
done
