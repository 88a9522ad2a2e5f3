"""What the tests of the two binary formats share."""
import json
import re

from binary_files import MS
from support import run, run_json

START = 5000 * MS
STATES = ("running", "runnable", "preempted", "sleep", "blocked", "unknown")

# What story() makes task 10 do, in milliseconds.
STORY_TIMES = {"running": 30, "runnable": 3, "preempted": 7, "sleep": 400, "blocked": 20}


def story(kernel):
    """(time, cpu, tid, event, record), in time order. Task 11, on CPU 1, wakes task 10."""
    preempted = 2 * max(kernel.states)
    switch, waking = "sched:sched_switch", "sched:sched_waking"
    steps = [(0, 0, 0, switch, kernel.switch(0, 0, 10)),
             (0, 1, 0, switch, kernel.switch(0, 0, 11)),
             (10, 0, 10, switch, kernel.switch(10, 1, 0)),
             (410, 1, 11, waking, kernel.waking(11, 10)),
             (411, 0, 0, switch, kernel.switch(0, 0, 10)),
             (416, 0, 10, switch, kernel.switch(10, preempted, 12)),
             (423, 0, 12, switch, kernel.switch(12, 1, 10)),
             (428, 0, 10, switch, kernel.switch(10, 2, 0)),
             (448, 1, 11, waking, kernel.waking(11, 10)),
             (450, 0, 0, switch, kernel.switch(0, 0, 10)),
             (460, 0, 10, switch, kernel.switch(10, 1, 0))]
    return [(START + ms * MS, *rest) for ms, *rest in steps]


def info(data, *options):
    return run_json("info", "-", *options, input=data)


def threads(data, *options):
    return run_json("threads", "-", *options, input=data)["threads"]


def times(data, tid=10):
    """The thread's milliseconds in each state that it was in."""
    [thread] = [each for each in threads(data) if each["tid"] == tid]
    return {state: thread[f"{state}_ns"] / MS for state in STATES if thread[f"{state}_ns"]}


def folded(data, *options):
    lines = run("flame", "-", "--folded", *options, input=data).out.splitlines()
    return {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)}


def assert_damage_is_told(data):
    """Either an error that gives the place, or a result with a warning."""
    result = run("info", "-", "--json", input=data, status=None, timeout=30)
    if result.returncode:
        assert re.search(r"byte \d+", result.err), result.err
    else:
        assert json.loads(result.stdout)["quality"]["warnings"]


def assert_same_threads(binary, text, rounding_ns):
    """`rounding_ns` is how far the text may be out at each switch."""
    ours, theirs = (sorted(run_json("threads", path)["threads"],
                           key=lambda thread: (thread["tid"], thread["start_ns"]))
                    for path in (binary, text))
    assert ours and [each["tid"] for each in ours] == [each["tid"] for each in theirs]
    counts = [run_json("info", path)["events"] for path in (binary, text)]
    assert counts[0] == counts[1]
    slack = rounding_ns * counts[0]["sched_switch"]
    for one, other in zip(ours, theirs):
        for state in STATES:
            assert abs((one[f"{state}_ns"] or 0) - (other[f"{state}_ns"] or 0)) <= slack, one
