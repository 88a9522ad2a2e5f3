#!/bin/bash
# Planted: two Ruby threads compute, and so take turns at the global VM lock. Fixed: two processes.
# Needs: ruby.
# Right answer: the threads wait for the GVL, and a CPU stands idle.
# Verdict has: GVL
# Like the fix: lock=0
# May miss: Its fixed runs vary widely, and the replay assumes that busy CPUs do not slow each other.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
cat >app.rb <<'E'
def checksum = (1..15_000_000).reduce { |sum, i| (sum * 31 + i) & 0xffffff }
if ARGV[0] == "slow" then 2.times.map { Thread.new { checksum } }.each(&:join)
else 2.times { fork { checksum } }; Process.waitall end
E
measure ruby app.rb "$V"
