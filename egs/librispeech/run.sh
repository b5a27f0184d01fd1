#!/usr/bin/env bash
# LibriSpeech, 960 hours: tables 2 and 6 of the encoder-fusion paper. ./run.sh --help lists the options.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=egs/TEMPLATE/db.sh
. ../TEMPLATE/db.sh

exec ../TEMPLATE/asr.sh --corpus_dir "$LIBRISPEECH" --lang en --asr_config conf/paper.yaml \
    --test_sets "test-clean test-other" "$@"
