#!/bin/bash
# Planted: ninja compiles eight Fortran files in a pool of depth 1. Fixed: depth 2.
# Needs: ninja-build gfortran.
# Right answer: the compiler's steps run one at a time while a CPU is idle.
# Verdict has: f951|gfortran ; one at a time ; idle
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
printf 'pool serial\n  depth = %s\nrule fc\n  command = gfortran -O3 -c %s -o %s\n  pool = serial\n' "$(pick 1 2)" "\$in" "\$out" >build.ninja
for part in $(seq 8); do
  for i in $(seq 12); do
    printf 'subroutine s%s(a,b,c,n)\nreal a(n,n),b(n,n),c(n,n)\nc=matmul(a,b)*%s+transpose(a)\nend\n' "$i" "$i"
  done >"part$part.f90"
  echo "build part$part.o: fc part$part.f90" >>build.ninja
done
measure ninja --quiet
