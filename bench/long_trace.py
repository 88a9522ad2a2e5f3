"""Pipes big.txt to whywait any number of times over, as one long trace that needs no disk."""
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import IO

from harness import WHYWAIT, Command, Cost

BLOCK_SIZE = 1 << 24
SECONDS = re.compile(rb"\] +(\d{1,3})\.\d{6}: ")


def whole_seconds(path: Path) -> int:
    with open(path, "rb") as file:
        first = int(SECONDS.findall(file.read(4096))[0])
        file.seek(-4096, os.SEEK_END)
        return int(SECONDS.findall(file.read())[-1]) - first + 1


def send_later_copy(path: Path, pipe: IO[bytes], copy: int, vcpus: bool) -> None:
    """Moves the trace to just after the copy before it, within its timestamps' padding."""
    shift = copy * whole_seconds(path)
    with open(path, "rb") as file:
        file.readline()
        while block := file.read(BLOCK_SIZE) + file.readline():
            first, last = (int(SECONDS.findall(part)[end])
                           for part, end in ((block[:4096], 0), (block[-4096:], -1)))
            for second in range(last, first - 1, -1):
                block = block.replace(b"] %5d." % second, b"] %5d." % (second + shift))
            pipe.write(block if vcpus else block.replace(b"crosvm_vcpu", b"plain_threa"))


def measure_piped(arguments: Command, path: Path, copies: int, vcpus: bool = True) -> Cost:
    """The elapsed time is mostly that of sending, so only the CPU time and memory tell anything."""
    with tempfile.NamedTemporaryFile("r") as usage:
        # --strict fails the run if the copies do not make one trace in time order.
        command = ["/usr/bin/time", "-f", "%e %U %S %M", "-o", usage.name, WHYWAIT, *arguments, "-",
                   "--strict"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL) as process:
            assert process.stdin
            for copy in range(copies):
                send_later_copy(path, process.stdin, copy, vcpus)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        seconds, user, system, peak_kb = map(float, usage.read().split())
        return Cost(seconds, user + system, peak_kb * 1024 / 1e6)
