#!/usr/bin/env bash
# Stage 0. The corpus cannot be downloaded without a licence.
echo "run.sh: get CGN from the Dutch Language Institute, then give its folder as --corpus_dir or in db.sh." >&2
exit 1
