#!/usr/bin/env bash
# Telephone prompts in four languages, on a CPU: train on three, and add Italian. ./run.sh --help lists the options.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=egs/TEMPLATE/db.sh
. ../TEMPLATE/db.sh

sets=(--train_set train_old --valid_set valid_old --test_sets test_old --asr_tag three)
[[ " $* " != *" --table"[\ =]* ]] ||
    sets=(--train_set train_it --valid_set valid_it --test_sets 'test_it test_old' --pretrained_model exp/three/model)
exec ../TEMPLATE/asr.sh --corpus_dir "$ASTERISK_LANGUAGES" --asr_config conf/cpu.yaml "${sets[@]}" "$@"
