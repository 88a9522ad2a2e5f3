# shellcheck shell=bash disable=SC2317
# Runs inside the lab VM: one function a scenario. /dev/vda takes 20 ms a request, and vdb 2 ms.
tracing=/sys/kernel/tracing
echo 0 >$tracing/tracing_on
hostname lab # systemd has taken another from /etc
mkdir /tmp/out && cd /tmp/out || exit
export PATH=/lab/bin:$PATH TRUTH=/tmp/truth

# row QUANTITY VALUE; then file_rows NAME gives the rows written so far to NAME.ww
row() { printf '%s\t%s\t-\t-\n' "$@" >>"$TRUTH"; }
file_rows() { touch "$TRUTH" && sed "s/^/$1.ww\t/" "$TRUTH" >>truth.tsv && rm "$TRUTH"; }
# recorded NAME [OPTION...] COMMAND...
recorded() { whywait record -o "$1.ww" "${@:2}" && file_rows "$1"; }

# Switching tracepoints on or off patches kernel text, which can hang the emulator while a second CPU
# runs. Two idle instances keep them switched on, and only then is that CPU started.
pin_hooks() {
  modprobe kvm_amd
  echo 'p:resume finish_task_switch.isra.0' >"$tracing"/kprobe_events
  for instance in "$tracing"/instances/pin{1,2}; do
    mkdir "$instance" && echo 0 >"$instance/tracing_on"
    printf '%s\n' sched:sched_{switch,waking,wakeup_new,migrate_task,process_exec,process_exit} \
      'task:*' 'irq:*' timer:{hr,}timer_expire_{entry,exit} block:block_rq_{insert,issue,complete} \
      irq_vectors:{call_function,call_function_single,irq_work}_{entry,exit} net:netif_rx \
      cgroup:cgroup_attach_task filemap:mm_filemap_add_to_page_cache kprobes:resume \
      kvm:kvm_{vcpu_wakeup,msi_set_irq,set_irq,apic_accept_irq,apic_ipi} >"$instance/set_event"
  done
  echo 1 >/sys/devices/system/cpu/cpu1/online
}

boot() {
  row slow.pid "$(systemctl show -P ExecMainPID slow.service)"
  systemctl stop whywait-boot.service
  cp /run/whywait-boot.ww boot.ww && file_rows boot
  cat "$tracing"/trace >boot.txt
  cp /proc/cmdline .
  : >"$tracing"/set_event
  echo 4 >"$tracing"/buffer_size_kb
}

lock-behind-disk() { recorded lock-behind-disk lock-behind-disk /dev/vda 30 3 1; }
pipeline() { recorded pipeline pipeline 100 source:1000 filter:10000 sink:2000; }
sleep-compute() { recorded sleep-compute --unwind dwarf sleep-compute-nofp 3 200 100 libc; }
mixed-waits() { recorded mixed-waits taskset -c 1 mixed-waits 600; }
summary() { recorded summary --summary taskset -c 1 mixed-waits 600; }

# Three workloads in turn, among everything else that the machine does.
everything() {
  for link in step-one 'step two' after-exec; do ln -s names "/lab/bin/$link"; done
  recorded everything -a bash -ec '
    TRUTH=runqueue.tsv taskset -c 1 runqueue 100 150 200
    TRUTH=names.tsv /lab/bin/names
    TRUTH=disk-io.tsv disk-io /dev/vdb 8 4'
  for name in runqueue names disk-io; do mv "$name".tsv "$TRUTH" && file_rows "$name"; done
}

cgroup() {
  local group=/sys/fs/cgroup/chosen
  mkdir -p "$group"/inner
  sleep 600 &
  echo $! >"$group"/inner/cgroup.procs && row resident.pid $!
  # shellcheck disable=SC2016
  recorded cgroup --cgroup /chosen bash -c 'sleep 0.1; echo $$ >"$0/cgroup.procs"; exec disk-io /dev/vdb 2 1' "$group"
  kill $!
}

# One program under each limit. That on the CPU is its cgroup's parent's.
limits() {
  local root=/sys/fs/cgroup
  echo +cpu +memory +io >"$root"/cgroup.subtree_control
  mkdir -p "$root"/{quota/inner,memory-high,io-max}
  echo 20000 100000 >"$root"/quota/cpu.max
  echo 19M >"$root"/memory-high/memory.high
  echo "$(cat /sys/block/vdb/dev) riops=5" >"$root"/io-max/io.max
  # shellcheck disable=SC2016
  recorded limits bash -c '
    within() { (echo $BASHPID >"/sys/fs/cgroup/$1/cgroup.procs" && exec "${@:2}" >/dev/null); }
    within quota/inner sleep-compute 1 1 150 libc
    within memory-high dd if=/dev/zero bs=20M count=1 status=none
    within io-max dd if=/dev/vdb iflag=direct bs=4k count=6 status=none
    exit'
}

sites() {
  ip link set lo up
  mkdir /tmp/sites
  recorded sites bash -c 'cd /tmp/sites && locks && python3 -IS /lab/wait_sites.py 0.05 >/tmp/out/sites.json'
}

vm() {
  echo 1 >"$tracing"/tracing_on # for its markers
  (cd /lab/vm && WHYWAIT=whywait PLANTED_ONLY=1 bash host.sh)
  cp /lab/vm/disk-*.{dat,rows} .
}

printf 'file\tquantity\tvalue\tunit\thow it was measured\n' >truth.tsv
read -ra scenarios </lab/wanted
((${#scenarios[@]})) || scenarios=(lock-behind-disk pipeline sleep-compute mixed-waits summary everything cgroup limits sites vm)
for step in boot pin_hooks "${scenarios[@]}"; do
  (set -e; "$step")
  # shellcheck disable=SC2181  # inside "if", set -e would be ignored
  (($? == 0)) || { echo "$step failed" && failed=1; }
  echo "$step done at $(cut -d' ' -f1 /proc/uptime) s"
  cp -u ./* /lab/out && sync
done
exit "${failed:-0}"
