#!/usr/bin/env bash
# Stage 0. These corpora are for you to obtain.
echo "run.sh: get the corpora that README.md lists, then give their folder as --corpus_dir or in db.sh." >&2
exit 1
