"""The trace.dat, perf.data and Perfetto readers, through the commands that use them most."""
import subprocess
import tempfile
from pathlib import Path

from harness import WHYWAIT, measure, show, show_ratio

MEMORY_LIMIT_MB = 128


def trace_dat(data: Path) -> None:
    peer = measure(["wc", "-l", data / "big.txt"])
    ours = measure([WHYWAIT, "vcpu", "-i", data / "big.dat"])
    show_ratio("vcpu on big.dat, to wc -l big.txt", ours, peer, 6)
    show("vcpu on big.dat, peak memory", ours.peak_mb, "MB", MEMORY_LIMIT_MB)


def perfetto(data: Path) -> None:
    with tempfile.NamedTemporaryFile() as exported:
        subprocess.run([WHYWAIT, "export", data / "big.dat", "--format", "perfetto"],
                       stdout=exported, check=True)
        peer = measure(["wc", "-l", data / "big.txt"])
        ours = measure([WHYWAIT, "threads", exported.name])
    show_ratio("threads on big.dat's Perfetto export, to wc -l big.txt", ours, peer, 5)
    show("  its peak memory", ours.peak_mb, "MB", MEMORY_LIMIT_MB)


def perf_data(data: Path) -> None:
    big = data / "big.perf"
    flame = [WHYWAIT, "flame", "--kallsyms", data / "kallsyms", "--symfs", data / "symfs"]
    peer = measure(["perf", "sched", "timehist", "-s", "-f", "-i", big], runs=3)
    ours = measure([*flame, big, "-o", "-"])
    show_ratio("flame on big.perf, to perf sched timehist -s", ours, peer, 1)
    show("flame on big.perf, peak memory", ours.peak_mb, "MB", MEMORY_LIMIT_MB)


def main(data: Path) -> None:
    trace_dat(data)
    perfetto(data)
    perf_data(data)
