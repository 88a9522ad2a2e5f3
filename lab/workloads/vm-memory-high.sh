#!/bin/bash
# Planted: dd needs a 20 MB buffer in a cgroup with memory.high = 19 MB and no swap, so the kernel throttles it. Fixed: memory.high = max.
# Needs: qemu-system-x86 busybox-static kmod cpio (for lab/labvm).
# Right answer: throttled by memory.high of cgroup /job (mem_cgroup_handle_over_high); raise the limit.
# Verdict has: memory\.high ; /job
# Like the fix: limit=0
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
in_lab_vm
echo +memory >/sys/fs/cgroup/cgroup.subtree_control; mkdir /sys/fs/cgroup/job; dd if=/dev/zero of=/dev/null count=1 status=none
pick 19M max >/sys/fs/cgroup/job/memory.high
# shellcheck disable=SC2016  # the shell that is measured expands it
measure sh -c 'echo $$ >/sys/fs/cgroup/job/cgroup.procs; for i in 1 2 3; do dd if=/dev/zero of=/dev/null bs=20M count=1 status=none; done'
