"""What the tests of VMs share: the recorded scenarios, and a host whose truth is by design."""
import functools
import json
import re
import subprocess

from sketch import Sketch
from support import DATA, SHARED, read_tsv, run

OWN = DATA / "vm"
KINDS = OWN / "kinds"
REFERENCE = SHARED / "traces" / "vm"


def planted(folder):
    """truth.tsv's rows that name a thread; none if the folder is absent."""
    rows = read_tsv(folder / "truth.tsv") if folder.is_dir() else []
    return [row for row in rows if row["thread"] != "-"]


def measured(scenario):
    """The seconds that lab/vm/kinds measured, by their column."""
    [row] = [row for row in read_tsv(KINDS / "truth.tsv") if row["scenario"] == scenario]
    return {column: float(value) for column, value in row.items() if column.endswith("_s")}


def saving(row):
    return float(row["wait_s"]) - float(row["fixed_wait_s"])


@functools.lru_cache(maxsize=2)
def text_of(path):
    return subprocess.run(["zstd", "-dc", path], check=True, capture_output=True).stdout


def without(events, text):
    dropped = re.compile(rb": (%s)\w*:" % events.encode())
    return b"".join(line for line in text.splitlines(True) if not dropped.search(line))


def metrics(trace, *options):
    """Seconds by name, in order. `trace` is a path, or the trace itself."""
    if isinstance(trace, Sketch):
        trace = str(trace).encode()
    source = {"input": trace} if isinstance(trace, bytes) else {}
    document = json.loads(run("vcpu", "-i", "-" if source else trace, "-t", "-m", 0, *options,
                              **source).stdout)
    return {name: metric["summary"]["value"] for name, metric in document.items()
            if metric["summary"]["units"] == "sec"}


def root_causes(trace, *options):
    return {name.removeprefix("rootcause_"): seconds
            for name, seconds in metrics(trace, "--root-cause", *options).items()
            if name.startswith("rootcause_")}


class Host(Sketch):
    """Every thread has a CPU of its own, and calls may come in any order. "name#2" is a second
    thread of that name. Times are in milliseconds."""

    def __init__(self, flags=True):
        super().__init__(flags)
        self.plan = []

    def cpu(self, name):
        return self.tid(name) - 100

    def at(self, ms, action, *arguments):
        self.plan.append((ms, action, arguments))
        return self

    def busy(self, name, start, end, by=None, then="S"):
        """`name` is woken by the thread `by`, else by a timer, and runs until `end`."""
        cpu = self.cpu(name)
        if by:
            self.at(start, self.wake, self.cpu(by), name)
        else:
            self.at(start, self.wake, cpu, name, "h")
        return self.at(start, self.run, cpu, name).at(end, self.run, cpu, None, then)

    def emit(self, ms, name, text):
        return self.at(ms, self.event, self.cpu(name), text)

    def __str__(self):
        for ms, action, arguments in sorted(self.plan, key=lambda step: step[0]):
            action(ms, *arguments)
        self.plan = []
        return re.sub(r"(?<=\S)#\w+", "", super().__str__())
