"""shares.py SECONDS: computes in three functions, for a half, a third and a sixth of the time."""
import sys
import time

ROUNDS = 47  # so that a profiler that stalls misses as much of each


def spin(seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        sum(range(2000))


def parse(seconds: float) -> None:
    spin(seconds / 2)


def layout(seconds: float) -> None:
    spin(seconds / 3)


def paint(seconds: float) -> None:
    spin(seconds / 6)


for _ in range(ROUNDS):
    for step in parse, layout, paint:
        step(float(sys.argv[1]) / ROUNDS)
