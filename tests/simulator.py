"""A seeded scheduler that knows what each of its threads really did, for dialects.py to print.

Times are whole microseconds, which every dialect can show, and many events share one.
"""
import random
from collections import Counter
from dataclasses import dataclass, field

STATES = ("running", "runnable", "preempted", "sleep", "blocked")
NAMES = ["Web Content", " lead trail ", "kworker/9:1-ev", "a:1 [120] S", "pool-1-thread-2", "12345",
         "x-7 [001] d..2.", "[brackets]", "(sd-pam)", "a ==> b", "x pid=1", "a next_pid=2",
         "a prev_state=R", "x pid=1 prio=1", "a:1 [1] S ==> b", "</script>", "two\nlines",
         "a\n\nb", "tab\there", "#hash", "<idle>", "swapper/0", "<...>", "", "x", "a newcomm=b",
         "a 1 b: c", "ééé"]
TIDS = range(99990, 100010)  # few, so that they are reused; of two widths
START = 99_999_990_000  # the seconds gain a digit soon after


@dataclass(eq=False)
class Task:
    tid: int
    tgid: int
    name: str
    priority: int = 120
    state: str = "runnable"
    start: int = 0
    since: int = 0
    end: int = None
    cpu: int = 0
    traded_tid: bool = False
    spent: Counter = field(default_factory=Counter)


@dataclass
class Record:
    time: int
    cpu: int
    tid: int
    tgid: int
    task: str
    event: str  # or "lost"
    fields: dict
    in_interrupt: bool = False


class Simulation:
    """`records` is the trace; `tasks` is the truth about every thread, all born within it."""

    def __init__(self, seed, steps=1500, cpus=3, loss=False, names=NAMES):
        self.random = random.Random(seed)
        self.names = names
        self.now = START
        self.records, self.tasks = [], []
        self.idle = [Task(0, 0, f"swapper/{cpu}") for cpu in range(cpus)]
        self.current = list(self.idle)
        self.happened = Counter()
        self.losing, self.dropped, self.lost_events = None, 0, 0
        for cpu in range(cpus):
            self.interrupt(cpu, None)
        self.fork(0)
        for step in range(steps):
            self.now += self.random.choice([0, 0, 1, 2, 7, 40, 300])
            if loss and step % 200 == 100:
                self.losing = self.random.randrange(cpus)
            if step % 200 == 130:
                self.end_loss()
            self.step(self.random.randrange(cpus))
        self.end_loss()
        self.interrupt(0, None)
        for task in self.alive():
            self.enter(task, None)

    def alive(self, *states):
        return [task for task in self.tasks
                if task.end is None and (not states or task.state in states)]

    def emit(self, cpu, event, in_interrupt=False, **fields):
        if cpu == self.losing:
            self.dropped += 1
            return
        task = self.current[cpu]
        self.records.append(Record(self.now, cpu, task.tid, task.tgid, task.name, event, fields,
                                   in_interrupt))

    def end_loss(self):
        cpu, self.losing = self.losing, None
        if self.dropped:
            self.emit(cpu, "lost", count=self.dropped)
            self.interrupt(cpu, None)
        self.lost_events += self.dropped
        self.dropped = 0

    def enter(self, task, state):
        task.spent[task.state] += self.now - task.since
        task.state, task.since = state, self.now
        if state is None:
            task.end = self.now

    def step(self, cpu):
        task = self.current[cpu]
        sleepers = self.alive("sleep", "blocked")
        sleeper = self.random.choice(sleepers) if sleepers else None
        actions = [(2, self.interrupt, cpu, sleeper)]
        if self.alive("runnable", "preempted"):
            actions.append((2 if task.tid else 9, self.switch, cpu, "R+" if task.tid else "R"))
        if task.tid:
            actions += [(3, self.switch, cpu, self.random.choice("SSSDIR")),
                        (1, self.wake_early, cpu), (0.5, self.wake_in_vain, cpu)]
            if sleeper:
                actions.append((4, self.wake, cpu, sleeper))
        # A birth or a death that is lost would leave no thread to compare with its truth.
        if task.tid and self.losing is None:
            actions += [(0.8, self.fork, cpu), (0.3, self.rename, cpu), (0.5, self.exec, cpu)]
            if len(self.alive()) > 3 and not (task.tid == task.tgid and self.siblings(task)):
                actions.append((0.8, self.exit, cpu))
        _, action, *arguments = self.random.choices(actions, [row[0] for row in actions])[0]
        action(*arguments)

    def switch(self, cpu, letter):
        previous = self.current[cpu]
        waiting = self.alive("runnable", "preempted")
        following = self.random.choice(waiting) if waiting else self.idle[cpu]
        if letter == "R" and not following.tid:
            return
        self.emit(cpu, "sched_switch", prev_comm=previous.name, prev_pid=previous.tid,
                  prev_prio=previous.priority, prev_state=letter, next_comm=following.name,
                  next_pid=following.tid, next_prio=following.priority)
        self.enter(previous, {"R": "preempted", "R+": "preempted", "S": "sleep", "I": "sleep",
                              "D": "blocked", "X": None}[letter])
        self.enter(following, "running")
        self.current[cpu], following.cpu = following, cpu

    def emit_wake(self, cpu, event, task, in_interrupt=False):
        self.emit(cpu, event, in_interrupt, comm=task.name, pid=task.tid, prio=task.priority,
                  target_cpu=task.cpu)

    def wake(self, cpu, task, in_interrupt=False):
        self.emit_wake(cpu, "sched_waking", task, in_interrupt)
        self.emit_wake(cpu, "sched_wakeup", task, in_interrupt)
        if task.state != "running":
            self.enter(task, "runnable")

    def interrupt(self, cpu, sleeper):
        self.emit(cpu, "irq_handler_entry", True, irq=36, name="virtio1-req.0")
        if sleeper:
            self.wake(cpu, sleeper, True)
        self.emit(cpu, "irq_handler_exit", True, irq=36, ret="handled")

    def wake_early(self, cpu):
        """The waker overtakes the sleeper's switch-out, so that it never really sleeps."""
        task, other = self.current[cpu], (cpu + 1) % len(self.current)
        self.emit_wake(other, "sched_waking", task, True)
        self.now += self.random.choice([0, 1, 3])
        self.switch(cpu, "S")
        self.emit_wake(other, "sched_wakeup", task, True)
        self.enter(task, "runnable")
        self.happened["early wake-up"] += 1

    def wake_in_vain(self, cpu):
        self.interrupt(cpu, self.current[cpu])

    def siblings(self, task):
        return [other for other in self.alive() if other.tgid == task.tgid and other is not task]

    def fork(self, cpu):
        free = sorted(set(TIDS) - {task.tid for task in self.alive()})
        if len(free) < len(TIDS) // 2:
            return
        parent, tid = self.current[cpu], self.random.choice(free)
        self.happened["reused tid"] += any(task.tid == tid for task in self.tasks)
        threaded = parent.tid and not self.siblings(parent) and self.random.random() < 0.5
        self.now += 1  # the tests tell threads apart by their births
        child = Task(tid, parent.tgid if threaded else tid, parent.name,
                     self.random.choice([120, 120, 98, 0, -1]), start=self.now, since=self.now)
        self.tasks.append(child)
        self.emit(cpu, "task_newtask", pid=tid, comm=child.name,
                  clone_flags="3d0f00" if threaded else "1200000", oom_score_adj=0)
        self.emit(cpu, "sched_process_fork", comm=parent.name, pid=parent.tid,
                  child_comm=child.name, child_pid=tid)
        self.emit_wake(cpu, "sched_wakeup_new", child)

    def rename(self, cpu):
        task, name = self.current[cpu], self.random.choice(self.names)
        if "newcomm=" in task.name:  # which of the two keys is the name's cannot be told
            return
        self.emit(cpu, "task_rename", pid=task.tid, oldcomm=task.name, newcomm=name,
                  oom_score_adj=0)
        task.name = name

    def exit(self, cpu):
        task = self.current[cpu]
        self.emit(cpu, "sched_process_exit", comm=task.name, pid=task.tid, prio=task.priority)
        self.now += self.random.choice([0, 5])
        self.switch(cpu, "X")

    def exec(self, cpu):
        """A thread that is not the leader outlives the leader, and takes its tid."""
        task = self.current[cpu]
        old_tid = task.tid
        for other in self.siblings(task):
            if other.state != "running":
                return
            self.exit(other.cpu)
            if other.tid == task.tgid:
                task.tid, other.traded_tid = other.tid, True
                self.happened["exec from a non-leader"] += 1
        self.rename(cpu)
        self.emit(cpu, "sched_process_exec", filename="/bin/a pid=1", pid=task.tid, old_pid=old_tid)
