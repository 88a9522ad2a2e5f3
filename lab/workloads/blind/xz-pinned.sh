#!/bin/bash
# Planted: xz with two threads inherits an affinity of one CPU. Fixed: two CPUs.
# Needs: xz-utils util-linux.
# Right answer: its threads wait for the one CPU that they are pinned to.
# Verdict has: pinned to 1
# Like the fix: runqueue=0
# May miss: Its fixed runs vary widely, and the replay assumes that busy CPUs do not slow each other.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
seq 1000000 >in
measure taskset -c "$(pick 0 0,1)" xz -T2 --block-size=512KiB -k in
