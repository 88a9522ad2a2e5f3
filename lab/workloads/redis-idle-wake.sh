#!/bin/bash
# Planted: one client ping-pongs with Redis on an idle 2-core (virtual) machine, so each request wakes a halted CPU twice. No CPU is ever short.
#   Fixed: both are pinned to ONE CPU.
# Needs: redis-server redis-tools util-linux.
# Right answer: 60,000 round trips, each paying idle-CPU wake-up latency; pipeline them or co-locate. More CPUs do not help.
# Verdict has: idle CPU
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
P=(); [[ $V == fixed ]] && P=(taskset -c 0)
serve "${P[@]}" redis-server --port 0 --unixsocket "$T/s" --save ''; await redis-cli -s "$T/s" ping
measure "${P[@]}" redis-benchmark -s "$T/s" -t get -c 1 -n 60000 --csv
