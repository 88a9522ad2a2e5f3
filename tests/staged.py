"""Writes small ftrace traces by hand, in milliseconds. Each thread has a CPU of its own."""


class Stage:
    def __init__(self):
        self.events = []
        self.threads = []

    def thread(self, name, at=0, parent=None):
        return Thread(self, name, at, parent)

    def text(self):
        lines = [line for _, line in sorted(self.events, key=lambda event: event[0])]
        return f"cpus={len(self.threads)}\n" + "".join(lines)


class Thread:
    """Each method appends to the thread's life, and returns it."""

    def __init__(self, stage, name, at, parent):
        self.stage, self.name, self.now, self.parent = stage, name, at, parent
        self.cpu = len(stage.threads)
        self.tid = 100 + self.cpu
        stage.threads.append(self)
        if parent:
            parent.emit("sched_process_fork", f"comm={parent.name} pid={parent.tid} "
                                              f"child_comm={name} child_pid={self.tid}")
        self.switch_in()

    def emit(self, event, payload, idle=False, flags="d..2."):
        task = "<idle>-0" if idle else f"{self.name}-{self.tid}"
        separator = "" if event == "<stack trace>" else ": "
        self.stage.events.append((round(self.now, 6), f"{task:>16} [{self.cpu:03}] {flags} "
                                  f"{10 + self.now / 1000:.6f}: {event}{separator}{payload}\n"))

    def switch_in(self):
        self.emit("sched_switch", f"prev_comm=swapper/{self.cpu} prev_pid=0 prev_prio=120 "
                  f"prev_state=R ==> next_comm={self.name} next_pid={self.tid} next_prio=120", True)
        return self

    def switch_out(self, state):
        self.emit("sched_switch", f"prev_comm={self.name} prev_pid={self.tid} prev_prio=120 "
                  f"prev_state={state} ==> next_comm=swapper/{self.cpu} next_pid=0 next_prio=120")
        return self

    def waking(self):
        return "sched_waking", f"comm={self.name} pid={self.tid} prio=120 target_cpu={self.cpu:03}"

    def run(self, ms):
        self.now += ms
        return self

    def fork(self, name):
        return self.stage.thread(name, self.now, self)

    def exit(self):
        self.run(0.01).emit("sched_process_exit", f"comm={self.name} pid={self.tid} prio=120")
        return self.switch_out("Z")

    def wait_for(self, waker, state="S", stack=()):
        """Sleeps until the waker's present moment."""
        assert waker.now >= self.now
        self.switch_out(state)
        if stack:
            self.emit("<stack trace>", "".join(f"\n => {name}" for name in stack))
        waker.emit(*self.waking())
        self.now = waker.now
        return self.switch_in().run(0.001)

    def reap(self, child):
        """Sleeps until the child exits, at its present moment."""
        self.wait_for(child)
        child.exit()
        return self.run(0.01)

    def sleep(self, ms):
        self.switch_out("S").run(ms)
        self.emit("hrtimer_expire_entry", "hrtimer=00000000a0 function=hrtimer_wakeup now=0", True,
                  "d.h1.")
        self.emit(*self.waking(), True, "d.h2.")
        self.emit("hrtimer_expire_exit", "hrtimer=00000000a0", True, "d.h1.")
        return self.switch_in()

    def read(self, ms, state="D"):
        self.switch_out(state).run(ms)
        self.emit("block_rq_complete", "8,0 R () 0 + 8 [0]", True, "d.h1.")
        self.emit(*self.waking(), True, "d.h2.")
        return self.switch_in()

    def throttle(self, ms):
        """Waits for its CPU, on which the trace shows nobody."""
        return self.switch_out("R+").run(ms).switch_in()
