#!/usr/bin/env bash
# Stage 1. Usage: local/data.sh CORPUS OUT LANG. Takes whichever of the corpora and languages CORPUS holds.
set -euo pipefail
# shellcheck source=egs/meusli/local/parts.sh
. local/parts.sh

for corpus in commonvoice fleurs voxpopuli; do
    test=()
    for lang in bg br cs cy da de el en es et eu 'fi' fr ga gl hu it lt lv mt nl pl pt ro sk sl sr sv; do
        import_part $corpus "$1" "$2" $lang
    done
    [ ${#test[@]} -eq 0 ] || [ $corpus = voxpopuli ] || speechfuse merge "${test[@]}" "$2/test_$corpus"
done
require_parts "$1"
speechfuse merge "${train[@]}" "$2/train"
speechfuse merge "${valid[@]}" "$2/valid"

test=()
for language in de:German en:English es:Spanish fr:French it:Italian pt:Portuguese; do
    has "$1/mlc_slm" "${language#*:}" || continue
    speechfuse prepare mlc_slm "$1/mlc_slm" "$2/parts/mlc_slm/${language%:*}" --lang "${language%:*}" --as_set test
    test+=("$2/parts/mlc_slm/${language%:*}/test")
done
[ ${#test[@]} -eq 0 ] || speechfuse merge "${test[@]}" "$2/test_mlc_slm"
