#!/bin/bash
# Planted: the app logs 4 MB to a FIFO whose reader (log-shipper, a separate service) drains 16 KB every 8 ms. Fixed: the reader does not pause.
# Needs: python3.
# Right answer: write() blocked on the full pipe log.fifo, whose reader log-shipper sleeps.
# Verdict has: log\.fifo ; log-shipper
# Like the fix: log-shipper=0
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
cat >log-shipper <<'E'
#!/usr/bin/python3
import os, sys, time
f=os.open('log.fifo',os.O_RDWR); open('ready','w').close()
while os.read(f,16384):
    if sys.argv[1]=='slow': time.sleep(0.008)
E
chmod +x log-shipper; mkfifo log.fifo; serve ./log-shipper "$V"; await test -e ready
measure sh -c 'seq 600000 >log.fifo'
