#!/bin/bash
# Planted: a C build (zlib's example programs, two configurations) run with make -j1 on two idle cores. Fixed: -j2.
# Needs: make gcc zlib1g-dev (its examples under /usr/share/doc).
# Right answer: only one job runs at a time while a CPU is idle; use -j2. Slowest files: by name.
# Verdict has: idle ; make -j
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
cp /usr/share/doc/zlib1g-dev/examples/*.[ch] . || exit 1
cat >Makefile <<'E'
S=enough example fitblk gun gzappend gzjoin gzlog gznorm minigzip zpipe zran
all: $(S:=.o) $(S:=.dbg.o)
%.o: %.c ; gcc -w -O3 -g -c $< -o $@
%.dbg.o: %.c ; gcc -w -O1 -g -c $< -o $@
E
measure make -s -j"$(pick 1 2)"
