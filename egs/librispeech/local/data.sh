#!/usr/bin/env bash
# Stage 1. Usage: local/data.sh CORPUS OUT LANG
set -euo pipefail
speechfuse prepare librispeech "$1" "$2"
speechfuse merge "$2/train-clean-100" "$2/train-clean-360" "$2/train-other-500" "$2/train"
speechfuse merge "$2/dev-clean" "$2/dev-other" "$2/valid"
