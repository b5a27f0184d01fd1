#!/usr/bin/env bash
# Stage 1. Usage: local/data.sh CORPUS OUT LANG
set -euo pipefail
speechfuse prepare librispeech "$1" "$2/all"
if [ ! -d "$2/all/dev-clean" ]; then
    echo "run.sh: $1 must hold LibriSpeech's dev-clean (OpenSLR 12) beside train-clean-5. Stage 0 fetches both." >&2
    exit 1
fi

# wav2vec2 was trained on train-clean-5, so validation takes speakers from dev-clean, and the test takes the others.
speechfuse subset "$2/all/train-clean-5" "$2/train" --minutes 60
speechfuse subset "$2/train" "$2/train_15" --minutes 15
speechfuse subset "$2/all/dev-clean" "$2/valid" --minutes 10 --speakers 12
speechfuse subset "$2/all/dev-clean" "$2/test" --minutes 18 --apart_from "$2/valid"

# Most training clips are so long that only two fit a conversation, so these are made of the short ones.
speechfuse prepare librispeech "$1/train-clean-5" "$2/short" --max_seconds 10 --as_set train
speechfuse conversations simulate "$2/short/train" "$2/train_diarized"
speechfuse conversations simulate "$2/valid" "$2/valid_diarized"
speechfuse conversations simulate "$2/test" "$2/test_diarized"
