# Runs inside the VM.
# shellcheck shell=bash
set -e
tracing=/sys/kernel/tracing
mkdir /tmp/out && cd /tmp/out
work=(sh -c 'sleep 0.05; sleep 0.05')
sched=(-e sched:sched_switch -e sched:sched_waking)
interrupts=(-e timer:hrtimer_expire_entry -e timer:hrtimer_expire_exit
  -e irq_vectors:local_timer_entry -e irq_vectors:local_timer_exit)

# Switching tracepoints on can hang the emulator while a second CPU runs, so idle instances keep them on.
echo 0 >/sys/devices/system/cpu/cpu1/online
for instance in "$tracing"/instances/pin{1,2}; do
  mkdir "$instance" && echo 0 >"$instance/tracing_on"
  printf '%s\n' "${sched[@]}" "${interrupts[@]}" | grep : >"$instance/set_event"
done
echo 1 >/sys/devices/system/cpu/cpu1/online

# A trace.dat embeds kallsyms, and all of it would be most of the file. Each name keeps its successor, which ends it.
grep -A1 -E ' [tT] .*(sched|nanosleep|hrtimer|do_wait|wait4|syscall_64|SYSCALL|idle|wake_up|apic_timer)' /proc/kallsyms |
  grep -v '^--' >/tmp/kallsyms
mount --bind /tmp/kallsyms /proc/kallsyms

with_trace_cmd() {
  trace-cmd record -o "$1.dat" "${@:2}" "${work[@]}" >/dev/null
  trace-cmd report -t "$1.dat" >"$1.txt"
}
with_trace_cmd stacks --date -T -O userstacktrace "${sched[@]}" "${interrupts[@]}"
echo 0 >$tracing/options/stacktrace
echo 0 >$tracing/options/userstacktrace
with_trace_cmd instances "${sched[@]}" -B again -e sched:sched_switch -B timers "${interrupts[@]}"
trace-cmd convert --file-version 6 -i instances.dat -o instances-v6.dat
umount /proc/kallsyms

with_perf() {
  perf record -q --no-buildid -o "$1.data" "${@:2}" -- "${work[@]}"
  perf script --ns --show-switch-events -i "$1.data" >"$1.txt"
}
with_perf system -a -z "${sched[@]}" --switch-events
with_perf switch-records -a -e cpu-clock --switch-events
with_perf command -e sched:sched_switch -e cpu-clock --switch-events
with_perf one-cpu -C 1 "${sched[@]}"
cp -r /tmp/out /lab/
