#!/usr/bin/env bash
# Dutch and English together: table 3 of the encoder-fusion paper. ./run.sh --help lists the options.
set -euo pipefail
cd "$(dirname "$0")"

exec ../TEMPLATE/asr.sh --asr_config conf/paper.yaml --test_sets "test_nl test_en" "$@"
