#!/usr/bin/env bash
# MEUSLI on one more language: tables 3, 4 and 5. ./run.sh --help lists the options.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=egs/TEMPLATE/db.sh
. ../TEMPLATE/db.sh

sets="test"
[[ " $* " != *meusli_5_replay* ]] || sets="test test_fleurs"
exec ../TEMPLATE/asr.sh --corpus_dir "$MULTILINGUAL" --lang br --asr_config conf/paper.yaml --test_sets "$sets" "$@"
