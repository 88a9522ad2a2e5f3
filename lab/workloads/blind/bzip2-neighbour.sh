#!/bin/bash
# Planted: bzip2 at nice 5 shares its CPU with an unrelated openssl speed. Fixed: the neighbour has another CPU.
# Needs: bzip2 openssl util-linux.
# Right answer: bzip2 waits for a CPU that openssl holds.
# Verdict has: waiting for a CPU ; openssl
# Like the fix: openssl=0
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
seq 1200000 >in
serve taskset -c "$(pick 0 1)" openssl speed -seconds 30 sha256
measure taskset -c 0 nice -n 5 bzip2 -k in
