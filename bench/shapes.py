"""Writes traces of shapes that recordings seldom have, at any size, in the kernel's own text."""
from collections import defaultdict, deque
from typing import TextIO

APP = 1000  # the thread that starts and ends every trace


class Kernel:
    def __init__(self, out: TextIO) -> None:
        self.out, self.us = out, 100_000_000
        self.current: dict[int, int] = defaultdict(int)
        self.names, self.pids = {0: "<idle>", APP: "app"}, {0: 0, APP: APP}
        out.write("# tracer: nop\n")
        self.switch(0, APP)

    def event(self, cpu: int, text: str, after_us: int = 1, context: str = ".") -> None:
        self.us += after_us
        tid = self.current[cpu]
        self.out.write(f"{self.names[tid]:>16}-{tid:<7} ({self.pids[tid]:>7}) [{cpu:03}]"
                       f" d.{context}2. {self.us // 10**6}.{self.us % 10**6:06}: {text}\n")

    def switch(self, cpu: int, tid: int, state: str = "S", after_us: int = 1) -> None:
        old = self.current[cpu]
        self.event(cpu, f"sched_switch: prev_comm={self.names[old]} prev_pid={old} prev_prio=120"
                   f" prev_state={state if old else 'R'} ==> next_comm={self.names[tid]}"
                   f" next_pid={tid} next_prio=120", after_us)
        self.current[cpu] = tid

    def wake(self, cpu: int, tid: int, context: str = ".", event: str = "sched_waking") -> None:
        self.event(cpu, f"{event}: comm={self.names[tid]} pid={tid} prio=120 target_cpu={cpu:03}",
                   context=context)

    def timer_wakes(self, cpu: int, tid: int, function: str) -> None:
        self.event(cpu, f"hrtimer_expire_entry: hrtimer=1 function={function} now=1", context="h")
        self.wake(cpu, tid, "h")
        self.event(cpu, "hrtimer_expire_exit: hrtimer=1", context="h")

    def read_disk(self, cpu: int, sector: int) -> None:
        tid = self.current[cpu]
        self.event(cpu, f"block_rq_issue: 254,0 R 4096 () {sector} + 8 [{self.names[tid]}]")
        self.switch(cpu, 0, "D")
        self.event(cpu, "irq_handler_entry: irq=36 name=virtio1-req.0", 100, "h")
        self.event(cpu, f"block_rq_complete: 254,0 R () {sector} + 8 [0]", context="h")
        self.wake(cpu, tid, "h")
        self.event(cpu, "irq_handler_exit: irq=36 ret=handled", context="h")
        self.switch(cpu, tid)

    def fork(self, cpu: int, tid: int, name: str) -> None:
        """APP starts a program, which runs on `cpu`."""
        self.names[tid], self.pids[tid] = "app", tid
        self.event(0, f"sched_process_fork: comm=app pid={APP} child_comm=app child_pid={tid}")
        self.wake(0, tid, event="sched_wakeup_new")
        self.switch(cpu, tid)
        self.names[tid] = name
        self.event(cpu, f"sched_process_exec: filename=/usr/bin/{name} pid={tid} old_pid={tid}")

    def join(self, cpu: int) -> None:
        """APP waits for the end of the program on `cpu`."""
        tid = self.current[cpu]
        self.switch(0, 0)
        self.event(cpu, f"sched_process_exit: comm={self.names[tid]} pid={tid} prio=120", 20)
        self.wake(cpu, APP)
        self.switch(cpu, 0, "Z")
        self.switch(0, APP)


def build(out: TextIO, jobs: int) -> None:
    """`make -j8` of that many short processes."""
    kernel = Kernel(out)
    busy: deque[int] = deque()
    for job in range(jobs):
        cpu = len(busy) + 1
        if len(busy) == 8:
            cpu = busy.popleft()
            kernel.join(cpu)
        kernel.fork(cpu, 2000 + job, "cc1")
        if job % 4 == 0:
            kernel.read_disk(cpu, job * 8)
        busy.append(cpu)
    for cpu in busy:
        kernel.join(cpu)


def overcommitted_vms(out: TextIO, count: int) -> None:
    """That many VMs on 16 CPUs. All their vCPUs wake at once, and each reads a disk, 100 times."""
    kernel = Kernel(out)
    kernel.switch(0, 0)
    vms = [(2000 + 4 * number, 1 + number % 16) for number in range(count)]
    for pid, _ in vms:
        for offset, name in enumerate(("qemu-system-x86", "CPU 0/KVM", "CPU 1/KVM")):
            kernel.names[pid + offset], kernel.pids[pid + offset] = name, pid
    for _ in range(100):
        for pid, cpu in vms:
            kernel.timer_wakes(cpu, pid + 1, "apic_timer_fn")
            kernel.timer_wakes(cpu, pid + 2, "apic_timer_fn")
        for pid, cpu in vms:
            kernel.switch(cpu, pid + 1)
            kernel.event(cpu, "kvm_vcpu_wakeup: wait time 1000 ns, polling valid")
            kernel.wake(cpu, pid)
            kernel.switch(cpu, pid + 2, after_us=20)
            kernel.switch(cpu, pid, after_us=10)
            kernel.read_disk(cpu, pid * 8)
            kernel.event(cpu, "kvm_apic_accept_irq: apicid 0 vec 34 (Fixed|edge)")
            kernel.wake(cpu, pid + 1)
            kernel.switch(cpu, pid + 1)
            kernel.switch(cpu, 0, after_us=10)
