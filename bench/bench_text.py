"""The text readers against `wc -l`, and their memory when the text comes down a pipe."""
import re
import subprocess
import tempfile
from pathlib import Path
from typing import IO

from harness import WHYWAIT, measure, show, show_ratio

BLOCK_SIZE = 1 << 24
SECONDS = re.compile(rb"\] +(\d{1,3})\.\d{6}: ")


def send_later_copy(path: Path, pipe: IO[bytes], copy: int) -> None:
    """Moves a trace of under 1000 s to `copy` thousand seconds later, within its padding."""
    with open(path, "rb") as file:
        file.readline()
        while block := file.read(BLOCK_SIZE) + file.readline():
            first, last = (int(SECONDS.findall(part)[end])
                           for part, end in ((block[:4096], 0), (block[-4096:], -1)))
            for second in range(first, last + 1):
                block = block.replace(b"] %5d." % second, b"] %5d." % (second + 1000 * copy))
            pipe.write(block)


def peak_mb_from_pipe(path: Path, copies: int) -> float:
    with tempfile.NamedTemporaryFile("r") as usage:
        # --strict fails the run if the copies do not make one trace in time order.
        command = ["/usr/bin/time", "-f", "%M", "-o", usage.name, str(WHYWAIT), "vcpu", "--strict",
                   "-i", "-"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL) as process:
            assert process.stdin
            for copy in range(copies):
                send_later_copy(path, process.stdin, copy)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        return int(usage.read()) * 1024 / 1e6


def main(data: Path) -> None:
    text = data / "big.txt"
    count = measure(["wc", "-l", text])
    show_ratio("vcpu on big.txt, against wc -l", measure([WHYWAIT, "vcpu", "-i", text]), count, 5)
    show_ratio("  with --jobs 1", measure([WHYWAIT, "vcpu", "--jobs", "1", "-i", text]), count)
    show("  memory, from a pipe", peak_mb_from_pipe(text, 1), "MB", 64)
    show("  memory, from a pipe, ten times as long", peak_mb_from_pipe(text, 10), "MB", 64)

    script = data / "big.perf.txt"
    flame = measure([WHYWAIT, "flame", script, "-o", "/dev/stdout"])
    show_ratio("flame on big.perf.txt, against wc -l", flame, measure(["wc", "-l", script]), 8)
    show("  memory", flame.peak_mb, "MB", 128)
