#!/usr/bin/env bash
# Stage 1. Usage: local/data.sh CORPUS OUT LANG. train_all and valid_all hold those of the five languages that are there.
set -euo pipefail
# shellcheck source=egs/meusli/local/parts.sh
. ../meusli/local/parts.sh

speechfuse prepare sib_fleurs "$1" "$2" --lang "$3"
for language in cs:ces es:spa fi:fin gl:glg it:ita; do
    has "$1" "${language#*:}" || continue
    part=$2/parts/${language%:*}
    speechfuse prepare sib_fleurs "$1" "$part" --lang "${language%:*}"
    train+=("$part/train") valid+=("$part/valid")
done
require_parts "$1"
speechfuse merge "${train[@]}" "$2/train_all"
speechfuse merge "${valid[@]}" "$2/valid_all"
