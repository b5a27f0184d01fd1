#!/usr/bin/env bash
# Stage 1. Usage: local/data.sh CORPUS OUT LANG
set -euo pipefail
speechfuse prepare fillets "$1" "$2" --lang "$3"

# The bilingual table takes its English from the other recipe, once that has run its stage 1.
english=../mini_librispeech/data
for name in train valid test; do
    [ ! -d $english/$name ] || speechfuse merge "$2/$name" $english/$name "$2/${name}_bilingual"
done
