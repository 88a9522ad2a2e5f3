"""Writes a small trace in the kernel's own text, an event a call. Times are in milliseconds."""
MS = 1_000_000


class Sketch:
    def __init__(self, flags=True):
        self.flags = flags
        self.lines = ["# tracer: nop"]
        self.tids = {None: 0}
        self.current = {}

    def __str__(self):
        return "\n".join(self.lines) + "\n"

    def tid(self, name):
        return self.tids.setdefault(name, 100 + len(self.tids))

    def event(self, ms, cpu, text, context="."):
        name = self.current.get(cpu)
        flags = f"d.{context}1. " if self.flags else ""
        self.lines.append(f"{name or '<idle>':>16}-{self.tid(name):<7} [{cpu:03}] {flags}"
                          f"{100 + ms / 1000:12.6f}: {text}")
        return self

    def run(self, ms, cpu, name, state="R"):
        """`name` (None: the idle task) takes the CPU from whoever has it, who leaves in `state`."""
        prev = self.current.get(cpu)
        self.event(ms, cpu, f"sched_switch: prev_comm={prev or 'swapper'} prev_pid={self.tid(prev)}"
                   f" prev_prio=120 prev_state={state} ==> next_comm={name or 'swapper'}"
                   f" next_pid={self.tid(name)} next_prio=120")
        return self.unseen(cpu, name)

    def unseen(self, cpu, name):
        self.current[cpu] = name
        return self

    def wake(self, ms, cpu, name, context="."):
        return self.event(ms, cpu, f"sched_waking: comm={name} pid={self.tid(name)} prio=120"
                          " target_cpu=000", context)

    def fork(self, ms, cpu, name, tid=None):
        if tid:
            self.tids[name] = tid
        return self.event(ms, cpu, f"sched_wakeup_new: comm={name} pid={self.tid(name)} prio=120"
                          " target_cpu=000")

    def timer_wakes(self, ms, cpu, name):
        self.event(ms, cpu, "hrtimer_expire_entry: hrtimer=00000000c0ffee00"
                   " function=hrtimer_wakeup now=1", "h")
        self.wake(ms, cpu, name, "h")
        return self.event(ms, cpu, "hrtimer_expire_exit: hrtimer=00000000c0ffee00", "h")

    def disk_wakes(self, ms, cpu, name):
        self.event(ms, cpu, "irq_handler_entry: irq=30 name=nvme0q1", "h")
        self.event(ms, cpu, "block_rq_complete: 259,0 R () 0 + 8 [0]", "h")
        self.wake(ms, cpu, name, "h")
        return self.event(ms, cpu, "irq_handler_exit: irq=30 ret=handled", "h")

    def packet_wakes(self, ms, cpu, name, from_card):
        if from_card:
            self.event(ms, cpu, "irq_handler_entry: irq=40 name=eth0", "h")
            self.event(ms, cpu, "irq_handler_exit: irq=40 ret=handled", "h")
        self.event(ms, cpu, "softirq_entry: vec=3 [action=NET_RX]", "s")
        self.wake(ms, cpu, name, "s")
        return self.event(ms, cpu, "softirq_exit: vec=3 [action=NET_RX]", "s")

    def lose(self, cpu):
        self.lines.append(f"CPU:{cpu} [LOST 10 EVENTS]")
        return self

    def end(self, ms):
        return self.event(ms, 0, "tracing_mark_write: end")
