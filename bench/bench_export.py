"""Each export of big.dat, against counting the lines of the same trace as text."""
from pathlib import Path

from harness import WHYWAIT, measure, show, show_ratio


def main(data: Path) -> None:
    peer = measure(["wc", "-l", data / "big.txt"])
    for name, *options in ["perfetto"], ["perfetto", "--focus", "postgres"], ["pprof"], ["csv"]:
        cost = measure([WHYWAIT, "export", data / "big.dat", "--format", name, *options], runs=3)
        show_ratio(f"export {' '.join([name, *options])} / wc -l big.txt", cost, peer, 40)
        show("  its memory", cost.peak_mb, "MB")
