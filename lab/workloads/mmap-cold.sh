#!/bin/bash
# Planted: 20,000 random touches of a cold 128 MB mmap with MADV_RANDOM: one major fault each. Fixed: the file is left in the page cache.
# Needs: python3; TMPDIR on a real disk.
# Right answer: major page faults on index.bin; prefetch it or keep it cached.
# Verdict has: page faults on \S*index\.bin
# Like the fix: index.bin=0
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
head -c 128M /dev/urandom >index.bin; sync index.bin
[[ $V == slow ]] && /usr/bin/python3 -c 'import os; os.posix_fadvise(os.open("index.bin",0),0,0,os.POSIX_FADV_DONTNEED)'
cat >app.py <<'E'
import mmap, random
f=open('index.bin','rb'); m=mmap.mmap(f.fileno(),0,prot=mmap.PROT_READ); m.madvise(mmap.MADV_RANDOM); random.seed(1)
for p in random.sample(range(32768),20000): m[p*4096]
E
measure /usr/bin/python3 app.py
