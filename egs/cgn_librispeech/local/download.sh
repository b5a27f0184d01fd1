#!/usr/bin/env bash
# Stage 0. Usage: local/download.sh DEST LANG. Puts both corpora in DEST, as links to those that db.sh names.
set -euo pipefail
# shellcheck source=egs/TEMPLATE/db.sh
. ../TEMPLATE/db.sh

if [ ! -d "$CGN" ]; then
    echo "run.sh: set CGN in db.sh, or give a --corpus_dir that holds the folders CGN and LibriSpeech." >&2
    exit 1
fi
mkdir -p "$1"
ln -sfn "$(cd "$CGN" && pwd)" "$1/CGN"
[ -n "$LIBRISPEECH" ] || speechfuse download librispeech "${LIBRISPEECH:=../librispeech/downloads/en}"
ln -sfn "$(cd "$LIBRISPEECH" && pwd)" "$1/LibriSpeech"
