# shellcheck shell=bash
# Sourced. Imports whichever corpora and languages are there, into a folder per corpus and language.

# Usage: has FOLDER LANG. Whether it holds a folder named like sv, sv-SE or sv_se.
has() {
    [ -d "$1" ] && [ -n "$(find -L "$1" -maxdepth 3 -type d \( -name "$2" -o -name "$2[-_]*" \) -print -quit)" ]
}

# Usage: import_part KIND CORPORA OUT LANG. Adds its sets to the arrays train, valid and test.
# Each set is capped, by its ids' hashes, and gets the plain language code.
train=() valid=() test=()
import_part() {
    has "$2/$1" "$4" || return 0
    local part=$3/parts/$1/$4 name
    speechfuse prepare "$1" "$2/$1" "$part/all" --lang "$4"
    for name in train:100000 valid:200 test:100000; do
        speechfuse subset "$part/all/${name%:*}" "$part/${name%:*}" --utterances "${name#*:}" --lang "$4"
    done
    train+=("$part/train") valid+=("$part/valid") test+=("$part/test")
}

require_parts() {
    [ ${#train[@]} -gt 0 ] && return
    echo "run.sh: $1 holds none of these languages. README.md shows its layout." >&2
    exit 1
}
