# shellcheck shell=sh disable=SC2046  # the recipe is a list of words
# The arm64 host. The guest's vda is fast; vdb is slow and has an iothread; vdc is slow and is served
# by QEMU's main thread, which also serves the console.
set -ef
insmod /modules/null_blk.ko nr_devices=1 gb=1 irqmode=2 completion_nsec=80000000
mkdir /root.fs && mount -t 9p -o trans=virtio,msize=512000,ro,cache=loose root /root.fs && cd /root.fs
mount -t 9p -o trans=virtio,msize=512000 out out && mount -t tmpfs t tmp
for directory in dev proc sys; do mount --bind "/$directory" "$directory"; done
mount -t tracefs t sys/kernel/tracing
mkfifo tmp/in tmp/out && ln -s /bin/busybox tmp/sleep

slow=host_device,filename=/dev/nullb0,cache.direct=on,aio=native,read-only=on
chroot . /usr/bin/qemu-system-aarch64 -name guest=web,debug-threads=on -M virt,gic-version=3 -accel kvm -cpu host -m 384 \
  -nodefaults -nic none -display none -serial stdio -no-reboot -kernel /vmlinuz -initrd /out/initramfs \
  -append 'quiet panic=-1 mitigations=off cryptomgr.notests role=guest' -object iothread,id=io \
  -blockdev null-co,node-name=a -device virtio-blk-pci,drive=a,iothread=io \
  -blockdev "$slow,node-name=b" -device virtio-blk-pci,drive=b,iothread=io \
  -blockdev "$slow,node-name=c" -device virtio-blk-pci,drive=c <tmp/in >tmp/out &
exec 3>tmp/in 4<tmp/out

expect() { # WORD: leaves the rest of that line in $reply
  while read -r word reply <&4; do
    case $word in "$1"*) return ;; esac
    echo "guest: $word $reply"
  done
  false
}
read_disk() { # DISK: leaves the seconds that it took in $reply
  echo "time -f 'took %e' dd if=/dev/$1 of=/dev/null bs=4k count=40 iflag=direct status=none" >&3
  expect took && reply=${reply%?}
}
scenario() { # NAME DISK [MORE OPTIONS OF TRACE-CMD...]
  name=$1 disk=$2 && shift 2
  read_disk vda && read_disk vda && fixed=$reply
  PATH=/usr/bin:/bin chroot . $(cat /recipe) "$@" -o "/tmp/$name.dat" /tmp/sleep 6 >/trace-cmd.log 2>&1 &
  # shellcheck disable=SC2009  # this busybox has no pgrep
  until ps -o comm | grep -qx sleep; do sleep 0.2 && { kill -0 $! || ! cat /trace-cmd.log; }; done
  read_disk "$disk"
  wait $! || cat /trace-cmd.log
  cp "tmp/$name.dat" out
  awk "BEGIN { printf \"$name\t%.4f\t%.4f\t%.4f\n\", $reply, $fixed, $reply - $fixed }"
}

expect booted && echo "booted at $(cut -d' ' -f1 /proc/uptime)s"
scenario arm64-disk vdb
scenario arm64-main-loop vdc -e kvm:kvm_entry -e kvm:kvm_exit
sync
