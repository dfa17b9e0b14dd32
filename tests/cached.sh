#!/bin/bash
# Usage: cached.sh SCRIPT [WORD...]
# Runs `SCRIPT WORD...` once, in an empty folder under the user's cache, and prints that folder.
# The key covers the script and the words, so an edit or a new machine builds it again.
set -euo pipefail

script=$(realpath "$1")
shift
key=$({ cat "$script"; echo "$@"; } | sha256sum | cut -c1-12)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/keyrig-tests
folder=$cache/$(basename "$script" .sh)-$key

mkdir -p "$cache"
exec 9>"$folder.lock"
flock 9
if [ ! -e "$folder/complete" ]; then
    echo "Building $folder (once for this machine)" >&2
    rm -rf --one-file-system "$folder"
    mkdir "$folder"
    if ! (cd "$folder" && bash -euo pipefail "$script" "$@") >"$folder.log" 2>&1; then
        tail -n 40 "$folder.log" >&2
        echo "$script failed; its whole output is in $folder.log" >&2
        exit 1
    fi
    touch "$folder/complete"
fi
echo "$folder"
