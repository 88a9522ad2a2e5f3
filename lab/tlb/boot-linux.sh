#!/bin/bash
# Boots the lab VM's x86 kernel under emulation, and powers it off as soon as it runs its init.
#
#   [QEMU=qemu-system-x86_64] boot-linux.sh [QEMU ARGS]
set -euo pipefail
boot=${LABVM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/labvm}/kernel/boot
build=$(mktemp -d)
trap 'rm -r "$build"' EXIT

: >"$build/job"
[[ -f $boot/guest.cpio ]] || "$(dirname "$0")/../labvm" "$build" job >&2 # which fills the cache
(cat "$boot/guest.cpio" && cd "$build" && echo job | cpio -o -H newc --quiet) >"$build/initrd"

# shellcheck disable=SC2086  # QEMU may be a list of words
timeout --foreground 240 ${QEMU:-qemu-system-x86_64} -accel tcg,thread=multi -smp 2 -m 256 \
  -nodefaults -nic none -display none -no-reboot \
  -kernel "$boot/vmlinuz" -initrd "$build/initrd" -append 'quiet panic=-1' "$@"
