#!/bin/bash
# Planted: Python runs gzip -9, and waits for it with a timeout, which it does by polling. Fixed: gzip -1.
# Needs: python3.
# Right answer: gzip computes. Python's sleeps last only as long as it does.
# Verdict has: gzip ; computing
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
seq 4000000 >in
measure /usr/bin/python3 -c "import subprocess; subprocess.Popen(['gzip', '$(pick -9 -1)', '-k', 'in']).wait(60)"
