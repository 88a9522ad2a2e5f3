"""Times commands against a peer in the same run. Each bench_*.py has a main(data) that uses it."""
import json
import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Sequence, Union

ROOT = Path(__file__).resolve().parent.parent
WHYWAIT = ROOT / "build" / "whywait"
Command = Sequence[Union[str, Path]]


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float


def run_once(command: Command) -> Cost:
    """GNU time reports the memory: a child of Python would inherit Python's own peak."""
    read_end, write_end = os.pipe()
    start = time.perf_counter()
    subprocess.run(["/usr/bin/time", "-f", "%U %S %M", "-o", f"/dev/fd/{write_end}", *command],
                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True,
                   pass_fds=[write_end])
    seconds = time.perf_counter() - start
    os.close(write_end)
    with os.fdopen(read_end) as usage:
        user, system, peak_kb = map(float, usage.read().split())
    return Cost(seconds, user + system, peak_kb * 1024 / 1e6)


def measure(command: Command, runs: int = 5) -> Cost:
    """The median times and the largest memory of `runs` runs, after one that warms the caches."""
    costs = [run_once(command) for _ in range(runs + 1)][1:]
    return Cost(statistics.median(cost.seconds for cost in costs),
                statistics.median(cost.cpu_seconds for cost in costs),
                max(cost.peak_mb for cost in costs))


def lost_events(trace: Path) -> int:
    info = subprocess.run([WHYWAIT, "info", "--json", trace], check=True, capture_output=True)
    return int(json.loads(info.stdout)["quality"]["lost_events"])


def folded(trace: Path, mode: str) -> dict[tuple[str, ...], int]:
    lines = subprocess.run([WHYWAIT, "flame", "--folded", mode, trace], check=True,
                           capture_output=True, text=True).stdout.splitlines()
    return {tuple(stack.split(";")): int(ns)
            for stack, _, ns in (line.rpartition(" ") for line in lines)}


def show(what: str, value: float, unit: str, limit: Optional[float] = None, note: str = "") -> None:
    verdict = "" if limit is None else f"{'ok' if value <= limit else 'MISSED'} (at most {limit:g})"
    print(f"{what:<58} {value:9.2f} {unit:<10} {verdict:<22} {note}".rstrip(), flush=True)


def show_ratio(what: str, ours: Cost, peer: Cost, limit: Optional[float] = None) -> None:
    show(what, ours.seconds / peer.seconds, "times", limit,
         f"{ours.seconds:.3f} s against {peer.seconds:.3f} s")
