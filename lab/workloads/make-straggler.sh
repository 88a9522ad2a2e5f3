#!/bin/bash
# Planted: make -j2 where the one big file (gtest.cc) is listed last, so it compiles alone. Fixed: it is listed first.
# Needs: make g++ zlib1g-dev googletest.
# Right answer: the compile of gtest.cc runs alone at the end with a CPU idle; start it first or split it.
# Verdict has: gtest\.cc ; idle
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
cp /usr/share/doc/zlib1g-dev/examples/*.[ch] . || exit 1
cat >Makefile <<'E'
S=enough example fitblk gun gzappend gzjoin gzlog gznorm minigzip zpipe zran
G=/usr/src/googletest/googletest
SMALL=$(S:=.o) $(S:=.dbg.o) gtest-filepath.o
slow: $(SMALL) gtest.o
fixed: gtest.o $(SMALL)
%.o: %.c ; gcc -w -O3 -g -c $< -o $@
%.dbg.o: %.c ; gcc -w -O1 -g -c $< -o $@
%.o: $(G)/src/%.cc ; g++ -w -O0 -I$(G) -I$(G)/include -c $< -o $@
E
measure make -s -j2 "$V"
