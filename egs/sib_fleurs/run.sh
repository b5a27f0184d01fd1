#!/usr/bin/env bash
# Transcription, translation and topic together: MEUSLI's table 6. ./run.sh --help lists the options.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=egs/TEMPLATE/db.sh
. ../TEMPLATE/db.sh

exec ../TEMPLATE/asr.sh --corpus_dir "$SIB_FLEURS" --lang it --asr_config conf/paper.yaml "$@"
