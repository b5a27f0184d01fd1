#!/usr/bin/env bash
# Stage 1. Usage: local/data.sh CORPUS OUT LANG. The test set is Common Voice's.
set -euo pipefail
# shellcheck source=egs/meusli/local/parts.sh
. ../meusli/local/parts.sh

import_part commonvoice "$1" "$2" "$3"
require_parts "$1/commonvoice"
speechfuse merge "${test[@]}" "$2/test"
if [ "$3" = mt ]; then
    import_part fleurs "$1" "$2" mt
    if [ -d "$1/masri" ]; then
        speechfuse prepare masri "$1/masri" "$2/parts/masri" --lang mt --as_set train
        train+=("$2/parts/masri/train")
    fi
fi
speechfuse merge "${train[@]}" "$2/train"
speechfuse merge "${valid[@]}" "$2/valid"

# Table 5 scores eight old languages on FLEURS.
test=()
for lang in cs da de en es fr it pl; do import_part fleurs "$1" "$2" $lang; done
[ ${#test[@]} -eq 0 ] || speechfuse merge "${test[@]}" "$2/test_fleurs"
