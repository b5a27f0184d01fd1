#!/usr/bin/env bash
# Stage 1. Usage: local/data.sh CORPUS OUT LANG
set -euo pipefail
speechfuse prepare cgn "$1" "$2" --lang nl-BE
speechfuse conversations cut "$2/train" "$2/train_diarized"
speechfuse conversations cut "$2/valid" "$2/valid_diarized"
speechfuse conversations cut "$2/test" "$2/test_diarized" --min_speakers 2
