#!/usr/bin/env bash
# MEUSLI: one model for 28 languages (table 2). ./run.sh --help lists the options.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=egs/TEMPLATE/db.sh
. ../TEMPLATE/db.sh

exec ../TEMPLATE/asr.sh --corpus_dir "$MULTILINGUAL" --asr_config conf/paper.yaml --test_sets 'test_*' "$@"
