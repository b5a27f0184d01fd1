#!/usr/bin/env bash
# Stage 1. Usage: local/data.sh CORPUS OUT LANG. CORPUS has a folder per language.
set -euo pipefail
for lang in en es fr it; do speechfuse prepare asterisk "$1/$lang" "$2/$lang" --lang $lang --max_seconds 15; done
for name in train valid test; do
    speechfuse merge "$2"/{en,es,fr}/$name "$2/${name}_old"
    speechfuse merge "$2/it/$name" "$2/${name}_it"
done
