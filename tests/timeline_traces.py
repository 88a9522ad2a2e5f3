"""Small traces for the timeline's tests, whose every figure is known by construction."""
import random

from sketch import Sketch


def relay():
    """`reader` waits for a disk from 10 to 50 ms and wakes `app` at 60, which gets the CPU at 70.
    Between 20 and 40 ms the disk reads 2 MB, and between 80 and 90 ms it writes 4 MB."""
    trace = Sketch().run(0, 0, "app").run(0, 1, "daemon").run(0.01, 1, None, "S")
    trace.run(5, 0, "reader", "S").run(10, 0, None, "D")
    trace.event(20, 0, "block_rq_issue: 8,0 R 2000384 () 64 + 3907 [reader]")
    trace.event(40, 0, "block_rq_complete: 8,0 R () 64 + 3907 [0]", "h")
    trace.disk_wakes(50, 0, "reader").run(52, 0, "reader").wake(60, 0, "app").run(70, 0, "app", "S")
    trace.event(80, 0, "block_rq_issue: 8,0 W 4000256 () 9000 + 7813 [app]")
    trace.event(90, 0, "block_rq_complete: 8,0 W () 9000 + 7813 [0]", "h")
    return trace.end(100)


def rally(rounds, stall_at=None):
    """`ping` and `pong` hand one CPU back and forth. At round `stall_at`, `ping` waits 2 us for a
    disk; gives the trace and the time of that."""
    chance = random.Random(1)
    trace, ms, stalled = Sketch().run(0, 0, "ping"), 0, None
    for number in range(rounds):
        for name in ("pong", "ping"):
            ms += chance.randint(5, 400) / 1000
            trace.wake(ms, 0, name).run(ms + 0.003, 0, name, "S")
        if number == stall_at:
            stalled = ms = ms + 0.01
            trace.run(ms, 0, None, "D").disk_wakes(ms + 0.002, 0, "ping").run(ms + 0.003, 0, "ping")
    return trace.end(ms + 1), stalled


def crowd(count):
    """One process whose threads each run for 1 ms in turn, on ten CPUs."""
    trace = Sketch()
    trace.event(0, 0,
                f"task_newtask: pid={trace.tid('main')} comm=main clone_flags=0 oom_score_adj=0")
    trace.run(0, 0, "main")
    for number in range(count):
        name = f"worker{number}"
        trace.event(0, 0, f"task_newtask: pid={trace.tid(name)} comm={name} clone_flags=3d0f00"
                          " oom_score_adj=0").fork(0, 0, name)
    for number in range(count):
        trace.run(1 + number, 1 + number % 9, f"worker{number}").run(2 + number, 1 + number % 9,
                                                                     None, "S")
    return trace.end(count + 2)


def save(trace, folder):
    path = folder / "trace.txt"
    path.write_text(str(trace))
    return path
