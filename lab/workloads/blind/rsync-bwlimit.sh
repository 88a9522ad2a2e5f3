#!/bin/bash
# Planted: a local rsync of 20 MB with --bwlimit=10m left in. Fixed: no limit.
# Needs: rsync.
# Right answer: rsync itself sleeps between writes; neither a disk nor a peer is slow.
# Verdict has: rsync ; time(r|out)
# Like the fix: timer=0
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
mkdir from; head -c 20M /dev/urandom >from/photos.tar
measure rsync -a --bwlimit="$(pick 10m 0)" from/ to/
