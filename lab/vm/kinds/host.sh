# shellcheck shell=bash
# Runs in the lab VM, which is the KVM host. Boots one guest with every device that a scenario needs,
# then runs the scenarios named in ./wanted.
set -Eeuo pipefail
trap 'echo "host.sh:$LINENO: failed: $BASH_COMMAND"' ERR
cgroup=/sys/fs/cgroup/vm record_options=()
mapfile -t recipe <recipe

host_disk() { # NAME MICROSECONDS [MEMORY_BACKED [MIB]]
  local config=/sys/kernel/config/nullb/$1 setting
  mkdir "$config"
  for setting in size="${4:-64}" memory_backed="${3:-0}" irqmode=$(($2 ? 2 : 1)) completion_nsec=$(($2 * 1000)) power=1; do
    echo "${setting#*=}" >"$config/${setting%=*}"
  done
}
guest_disk() { # NODE BLOCKDEV_OPTIONS [DEVICE_OPTIONS]
  qemu_args+=(-blockdev "$2,node-name=$1" -device "virtio-blk-pci,drive=$1,${3:-iothread=io}")
}
direct() { echo "host_device,filename=/dev/$1,cache.direct=on,aio=$2"; }

send() { echo "${1-}" >&"$to_guest"; }
expect() { # WORD: leaves that line's words in $reply
  while IFS=$' \r' read -t 300 -ra reply -u "$from_guest"; do
    [[ ${reply[0]-} == "$1" ]] && return
    echo "guest: ${reply[*]}"
  done
  echo "the guest never said $1" && return 1
}
in_guest() { send "$1; echo ok" && expect ok; }
# The emulator can crash a guest that patches its own code while its other vCPU runs.
while_patching() { taskset -apc 1 "$vm" >/dev/null && in_guest "$1" && taskset -apc 0,1 "$vm" >/dev/null; }
monitor() { echo "$1" >/tmp/monitor.in; }
vcpu_tid() { grep -l "^CPU $1/KVM" /proc/"$vm"/task/*/comm | cut -d/ -f5; }
microseconds() { echo "${EPOCHREALTIME/./}"; }

started() { read -t 120 -r _ <>/tmp/on || { cat /tmp/*.log && false; }; }
record_on() { # NAME
  /tmp/whywait record -a -F 0 "${record_options[@]}" -o "/tmp/$1.ww" \
    -- sh -c 'echo >/tmp/on; read _ </tmp/off' >/tmp/record.log 2>&1 &
  recorder=$!
  started
  ((${#recipe[@]})) || return 0
  (cd /tmp && exec "${recipe[@]}" -b 16384 -o "$1.dat" sh -c 'echo >on; read _ <off-too' >trace-cmd.log 2>&1) &
  trace_cmd=$!
  started
}
record_off() { # NAME
  if ((${#recipe[@]})); then # first: it fails if BPF programs leave /proc/kallsyms while it copies that
    echo >/tmp/off-too
    wait "$trace_cmd" && mv "/tmp/$1.dat" out || return
  fi
  echo >/tmp/off
  wait "$recorder" && mv "/tmp/$1.ww" out
}

prepare() { send "/work $1" && expect ready; }
# Leaves the run's length on the host's clock in $elapsed, and the guest's time in its calls in $waited.
go() { # [COMMAND TO RUN MEANWHILE...]
  local start
  start=$(microseconds)
  send
  "$@"
  expect result
  elapsed=$(($(microseconds) - start)) waited=${reply[1]}
}
baseline() { # WORK
  prepare "$1" && go
  fixed_elapsed=$elapsed fixed_waited=$waited
}
planted() { # NAME [COMMAND TO RUN MEANWHILE...], once the work is prepared
  record_on "$1" && go "${@:2}" && record_off "$1"
}
# The emulator's speed drifts between runs, so a saving is the difference of the time in the calls
# alone, or else something that the host measured during the recorded run.
truth() { # NAME [SAVING IN MICROSECONDS]
  printf '%s\t%.4f\t%.4f\t%.4f\n' "$1" "${elapsed}e-6" "${fixed_elapsed}e-6" \
    "${2:-$((waited - fixed_waited))}e-6" | tee -a out/rows
}
compare() { # NAME FIXED_WORK PLANTED_WORK
  baseline "$2" && prepare "$3" && planted "$1" && truth "$1"
}

modprobe -a kvm_amd tun vhost_net sch_netem dm-mod
modprobe null_blk nr_devices=0 && mount -t configfs c /sys/kernel/config
echo never >/sys/kernel/mm/transparent_hugepage/enabled
cp whywait /tmp && cp guest/work /tmp/peer && ln /tmp/{peer,burner} && ln -s /bin/dash /tmp/hog
mkfifo /tmp/{on,off,off-too,perf-off,vm.in,vm.out,monitor.in,monitor.out}
cat /tmp/monitor.out >/dev/null &
cat /boot/guest.cpio job.cpio >/tmp/guest.cpio
echo +cpu +io +memory >/sys/fs/cgroup/cgroup.subtree_control && mkdir "$cgroup"

# Switching a tracepoint on beside a running guest can freeze the emulator. A recorder of an idle
# process keeps them all patched in.
/tmp/whywait record --exits -F 0 -o /tmp/hold.ww -- sh -c 'echo >/tmp/on; exec sleep inf' >/tmp/hold.log 2>&1 &
started
if ((${#recipe[@]})); then
  for instance in /sys/kernel/tracing/instances/hold{1,2}; do
    mkdir "$instance" && echo 0 >"$instance/tracing_on"
    "${recipe[0]}" set -B "${instance##*/}" "${recipe[@]:2}" >/dev/null 2>&1
    echo 0 >"$instance/tracing_on"
  done
fi

qemu_args=()
# shellcheck source=lab/vm/kinds/scenarios.sh
. ./scenarios.sh
qemu-system-x86_64 -name guest=web,debug-threads=on -accel kvm -cpu host -m 768 -smp 2 -nodefaults -nic none \
  -display none -serial stdio -no-reboot -monitor pipe:/tmp/monitor -kernel /boot/vmlinuz -initrd /tmp/guest.cpio \
  -append 'console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests ipv6.disable=1 maxcpus=1' \
  -object iothread,id=io "${qemu_args[@]}" </tmp/vm.in >/tmp/vm.out &
vm=$!
echo "$vm" >"$cgroup/cgroup.procs"
exec {to_guest}>/tmp/vm.in {from_guest}</tmp/vm.out
expect booted
while_patching 'echo 1 >/sys/devices/system/cpu/cpu1/online'
in_guest 'ifconfig eth0 192.168.70.2; ifconfig eth1 192.168.71.2'
echo "booted at ${SECONDS}s"
read -ra names <wanted
for name in "${names[@]}"; do "scenario_${name//-/_}" "$name"; done
kill "$vm"
