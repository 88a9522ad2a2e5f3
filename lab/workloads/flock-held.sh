#!/bin/bash
# Planted: a job takes flock on app.lock, which an unrelated, earlier process (backup-job) holds for 2.5 s while it sleeps. Fixed: another lock file.
# Needs: util-linux python3.
# Right answer: flock() on app.lock, held by backup-job (pid N).
# Verdict has: app\.lock ; backup-job
# Like the fix: app.lock=0
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
cat >backup-job <<'E'
#!/usr/bin/python3
import fcntl, time
f=open('app.lock','w'); fcntl.flock(f,fcntl.LOCK_EX); open('held','w').close(); time.sleep(2.5); fcntl.flock(f,fcntl.LOCK_UN); time.sleep(5)
E
chmod +x backup-job; serve ./backup-job; await test -e held
measure flock "$(pick app.lock other.lock)" sh -c 'head -c 30M /dev/zero | sha256sum >/dev/null'
