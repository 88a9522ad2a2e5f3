"""What the tests of the recorder share, on this machine and in the lab VM."""
import collections
import contextlib
import os
import signal
import subprocess
import time

import pytest

from support import ROOT, run, run_json

MS = 1_000_000


def build_program(name, folder):
    subprocess.run(["gcc", "-O1", "-pthread", "-fno-omit-frame-pointer", "-o", folder / name,
                    ROOT / "lab" / "recorder" / "src" / f"{name}.c"], check=True)
    return folder / name


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextlib.contextmanager
def started(*command, **options):
    """Runs the command in a process group of its own, of which nothing outlives the block."""
    with subprocess.Popen(list(map(str, command)), process_group=0, text=True,
                          stderr=subprocess.PIPE, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def folded(path, *options):
    """Stack, as a tuple from the thread to the leaf -> nanoseconds."""
    lines = run("flame", "--folded", path, *options).out.splitlines()
    return {tuple(line.rpartition(" ")[0].split(";")): int(line.rpartition(" ")[2])
            for line in lines}


def weight(stacks, *frames):
    """Of the stacks that have all of these frames."""
    return sum(ns for stack, ns in stacks.items() if set(frames) <= set(stack))


def causes(path, *options):
    """(kind, name) -> nanoseconds."""
    found = collections.Counter()
    for cause in run_json("report", path, *options)["causes"]:
        found[cause["kind"], cause["name"]] += cause["ns"]
    return found


def threads(path, *options):
    return run_json("threads", path, *options)["threads"]


def check_mixed_waits(path, measured, tolerance=0.05):
    """Each function's share of the time off CPU, against what the workload measured itself."""
    stacks = folded(path, "--off")
    names = ("brief", "longer", "rare", "once")
    ours = {name: weight(stacks, "asker", name) for name in names}
    theirs = {name: measured[f"{name}.off_cpu"] for name in names}
    # Long waits have stacks of their own. Short ones are sampled, so theirs are estimates.
    assert ours["once"] == pytest.approx(theirs["once"], rel=0.02)
    assert ours["rare"] == pytest.approx(theirs["rare"], rel=tolerance)
    for name in ("brief", "longer"):
        assert ours[name] / sum(ours.values()) == pytest.approx(
            theirs[name] / sum(theirs.values()), abs=tolerance)
    assert ours["longer"] > 0
