#!/bin/bash
# Planted: gzip is the slow stage of tar | gzip | sha256sum. Fixed: cat in its place (the same as gzip=0).
# Needs: tar gzip coreutils libstdc++-12-dev (headers as data).
# Right answer: gzip computing.
# Verdict has: gzip computing
# Like the fix: gzip=0
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
mkdir d; for i in 1 2 3 4 5; do cp -r /usr/include/c++ "d/$i"; done; sync -f .
measure sh -c "tar cf - d | $(pick gzip cat) | sha256sum >/dev/null"
