"""shares.py SECONDS: computes in three functions, for a half, a third and a sixth of the time."""
import sys
import time


def spin(seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        sum(i * i for i in range(200))


def parse(seconds: float) -> None:
    spin(seconds / 2)


def layout(seconds: float) -> None:
    spin(seconds / 3)


def paint(seconds: float) -> None:
    spin(seconds / 6)


for step in parse, layout, paint:
    step(float(sys.argv[1]))
