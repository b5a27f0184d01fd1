#!/usr/bin/env bash
# Stage 0. Usage: local/download.sh DEST LANG
set -euo pipefail
for lang in en es fr it; do speechfuse download asterisk "$1/$lang" --lang $lang; done
