#!/usr/bin/env bash
# An hour of LibriSpeech on a CPU, with no pretrained decoder. ./run.sh --help lists the options.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=egs/TEMPLATE/db.sh
. ../TEMPLATE/db.sh

config=conf/cpu.yaml
[[ " $* " != *" --table"[\ =]* ]] || config=conf/vectors.yaml
exec ../TEMPLATE/asr.sh --corpus_dir "$MINI_LIBRISPEECH" --lang en --asr_config $config "$@"
