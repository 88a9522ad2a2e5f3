#!/bin/bash
# Planted: the GIL convoy. The main thread makes 300 small socket round trips while a background thread computes in Python, so each
#   return from a system call waits 5 ms for the GIL. Fixed: the background work runs in a process.
# Needs: python3 (Debian's 3.11).
# Right answer: main waits for the GIL (take_gil) held by the thread running crunch().
# Verdict has: GIL ; crunch
# Like the fix: lock=0
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
cat >app.py <<'E'
import sys, socket, threading, multiprocessing, time
def crunch():
    while True: sum(i*i for i in range(1000))
(threading.Thread if sys.argv[1]=='slow' else multiprocessing.Process)(target=crunch, daemon=True).start()
def serve_requests():
    a, b = socket.socketpair()
    for i in range(300):
        a.send(b'x'); b.recv(1); time.sleep(0.0005)
serve_requests()
E
measure /usr/bin/python3 app.py "$V"
