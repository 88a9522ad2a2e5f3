# Runs inside the VM: half a second of sleep as bpftrace and bcc print it, and a folder of perf's.
# shellcheck shell=bash
set -e
mkdir /tmp/out && cd /tmp/out
cp /usr/bin/sleep /tmp/nap

# shellcheck disable=SC2016  # the inner shell expands it
spin=(sh -c 'for cpu in 0 1; do taskset -c $cpu timeout 0.3 yes >/dev/null || true; done')
perf record -q --no-buildid --threads -z -e cpu-clock -F 200 -g -o /tmp/threads -- "${spin[@]}"
perf script -i /tmp/threads >threads.txt
perf script -F +misc -i /tmp/threads >threads-misc.txt
tar -C /tmp -cf threads.tar threads

# Switching tracepoints on can hang the emulator while a second CPU runs.
echo 0 >/sys/devices/system/cpu/cpu1/online
bpftrace -c '/tmp/nap 0.5' -e '
  tracepoint:sched:sched_switch /comm == "nap"/ { @start[tid] = nsecs; }
  kprobe:finish_task_switch* /@start[tid]/ {
    @ns[kstack, ustack, comm] = sum(nsecs - @start[tid]);
    delete(@start[tid]);
  }
  END { clear(@start); }' >bpftrace.txt

offcputime -u -m 400000 -M 900000 600 >offcputime.txt 2>&1 &
until readlink /proc/$!/fd/* | grep -q bpf.link; do sleep 1; done
/tmp/nap 0.5
kill -INT $!
wait
cp -r /tmp/out /lab/
