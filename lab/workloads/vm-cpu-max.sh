#!/bin/bash
# Planted: gzip in a cgroup with cpu.max = 20%, on an otherwise idle machine. Fixed: cpu.max = max.
# Needs: qemu-system-x86 busybox-static kmod cpio (for lab/labvm).
# Right answer: throttled by cpu.max of cgroup /job; raise the limit. More CPUs change nothing.
# Verdict has: cpu\.max ; /job
# Like the fix: limit=0
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
in_lab_vm
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control; mkdir /sys/fs/cgroup/job; seq 300000 >in; gzip <in >/dev/null
echo "$(pick 20000 max) 100000" >/sys/fs/cgroup/job/cpu.max
# shellcheck disable=SC2016  # the shell that is measured expands it
measure sh -c 'echo $$ >/sys/fs/cgroup/job/cgroup.procs; exec gzip -c in >/dev/null'
