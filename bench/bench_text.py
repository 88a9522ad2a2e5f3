"""The text readers against `wc -l`, and their memory when the text comes down a pipe."""
from pathlib import Path

from harness import WHYWAIT, measure, show, show_ratio
from long_trace import measure_piped


def main(data: Path) -> None:
    text = data / "big.txt"
    count = measure(["wc", "-l", text])
    show_ratio("vcpu on big.txt, against wc -l", measure([WHYWAIT, "vcpu", "-i", text]), count, 5)
    show_ratio("  with --jobs 1", measure([WHYWAIT, "vcpu", "--jobs", "1", "-i", text]), count)
    for what, copies in (("  memory, from a pipe", 1), ("  the same, ten times as long", 10)):
        show(what, measure_piped(["vcpu", "-i"], text, copies).peak_mb, "MB", 64)

    script = data / "big.perf.txt"
    flame = measure([WHYWAIT, "flame", script, "-o", "/dev/stdout"])
    show_ratio("flame on big.perf.txt, against wc -l", flame, measure(["wc", "-l", script]), 8)
    show("  memory", flame.peak_mb, "MB", 128)
