"""What the tests of flame graphs share: fixtures with symbols, and perf script text to order."""
import subprocess

import pytest

from support import DATA, run

STACKS = DATA / "stacks"
MS = 1_000_000


def unpack(name, to):
    to.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["zstd", "-dqf", STACKS / name, "-o", to], check=True)
    to.chmod(0o644)
    return to


@pytest.fixture
def symfs(tmp_path):
    """The workloads of the fixtures, at the paths where they ran."""
    for packed in STACKS.glob("*.elf.zst"):
        unpack(packed.name, tmp_path / "symfs/lab/bin" / packed.name.removesuffix(".elf.zst"))
    return tmp_path / "symfs"


def with_symbols(symfs):
    return ["--symfs", symfs, "--kallsyms", STACKS / "kallsyms.zst"]


def parse_folded(text):
    lines = [line.rsplit(" ", 1) for line in text.splitlines()]
    assert len({stack for stack, _ in lines}) == len(lines)
    return {stack: int(weight) for stack, weight in lines}


def folded(trace, *args, **options):
    """stack -> weight. `trace` is a path or a Script."""
    if isinstance(trace, Script):
        trace, options = "-", {"input": str(trace), **options}
    return parse_folded(run("flame", trace, "--folded", *args, **options).out)


def under(stacks, frame):
    return sum(weight for stack, weight in stacks.items() if frame in stack.split(";"))


class Script:
    """Times are in milliseconds, and stacks go from the root: "main nap k:schedule"."""

    def __init__(self):
        self.lines = []
        self.tids = {"swapper": 0}

    def __str__(self):
        return "\n".join(self.lines) + "\n"

    def tid(self, name):
        return self.tids.setdefault(name, 100 + len(self.tids))

    def event(self, ms, cpu, name, text, stack):
        self.lines.append(f"{name} {self.tid(name):5} [{cpu:03}] {100 + ms / 1000:12.6f}: {text}")
        for frame in reversed(stack.split() if isinstance(stack, str) else stack):
            self.lines.append(f"\tffffffff81000010 {frame[2:]}+0x1 ([kernel.kallsyms])"
                              if frame.startswith("k:") else f"\t1234 {frame} (/bin/app)")
        self.lines.append("")
        return self

    def switch(self, ms, cpu, prev, state, next, stack=""):
        return self.event(ms, cpu, prev, f"sched:sched_switch: prev_comm={prev}"
                          f" prev_pid={self.tid(prev)} prev_prio=120 prev_state={state} ==>"
                          f" next_comm={next} next_pid={self.tid(next)} next_prio=120", stack)

    def wake(self, ms, cpu, waker, name, stack=""):
        return self.event(ms, cpu, waker, f"sched:sched_waking: comm={name} pid={self.tid(name)}"
                          " prio=120 target_cpu=000", stack)

    def sample(self, ms, cpu, name, stack, event="cpu-clock", period=10 * MS):
        return self.event(ms, cpu, name, f"{period} {event}: ", stack)


def busy_and_waiting():
    """`app` computes for 30 ms, sleeps for 60 until `helper` wakes it, waits 10 for the CPU, and
    then waits for a disk for the last 20."""
    return (Script().switch(0, 0, "swapper", "R", "app")
            .sample(5, 0, "app", "main parse").sample(15, 0, "app", "main parse")
            .sample(25, 0, "app", "main sort")
            .switch(30, 0, "app", "S", "helper", "main lock k:schedule k:__traceiter_sched_switch")
            .wake(90, 0, "helper", "app", "work unlock k:try_to_wake_up")
            .switch(100, 0, "helper", "S", "app", "work rest k:schedule")
            .switch(100, 0, "app", "D", "swapper", "main read k:io_schedule")
            .sample(120, 0, "swapper", "k:do_idle"))
