#!/usr/bin/env bash
# The Spoken Dutch Corpus: tables 1, 4 and 5 of the encoder-fusion paper. ./run.sh --help lists the options.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=egs/TEMPLATE/db.sh
. ../TEMPLATE/db.sh

exec ../TEMPLATE/asr.sh --corpus_dir "$CGN" --lang nl --asr_config conf/paper.yaml "$@"
