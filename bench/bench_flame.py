"""`whywait flame` against perf on perf.data, and against `wc -l` on its text."""
from pathlib import Path

from harness import WHYWAIT, Command, measure, show, show_ratio


def main(data: Path) -> None:
    binary, text = data / "big.perf", data / "big.perf.txt"
    symbols: Command = ["--kallsyms", data / "kallsyms", "--symfs", data / "symfs"]
    peer = measure(["perf", "sched", "-f", "-i", binary, "timehist", "-s"])
    ours = measure([WHYWAIT, "flame", binary, *symbols])
    show_ratio("flame big.perf / perf sched timehist -s", ours, peer, 1)
    show("flame big.perf, peak memory", ours.peak_mb, "MB", 128)
    peer = measure(["wc", "-l", text])
    ours = measure([WHYWAIT, "flame", text])
    show_ratio("flame big.perf.txt / wc -l", ours, peer, 8)
    show("flame big.perf.txt, peak memory", ours.peak_mb, "MB", 128)
