#!/usr/bin/env bash
# Stage 1. Usage: local/data.sh CORPUS OUT LANG. CORPUS holds the folders CGN and LibriSpeech.
set -euo pipefail
speechfuse prepare cgn "$1/CGN" "$2/nl" --lang nl-BE
speechfuse prepare librispeech "$1/LibriSpeech" "$2/en"
speechfuse merge "$2/nl/train" "$2/en/train-clean-360" "$2/train"
speechfuse merge "$2/nl/valid" "$2/en/dev-clean" "$2/valid"
ln -sfn nl/test "$2/test_nl"
ln -sfn en/test-clean "$2/test_en"
