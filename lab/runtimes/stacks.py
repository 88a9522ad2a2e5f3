"""Sleeps in many kinds of place, and prints what Python itself says of the stack at each."""
import asyncio
import ctypes
import json
import os
import sys
import threading
import time
from typing import Iterator


def nap() -> None:
    frames, frame = [], sys._getframe(1)
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        frames.append([name, code.co_filename, frame.f_lineno])
        frame = frame.f_back
    os.write(1, json.dumps(frames[::-1]).encode() + b"\n")
    time.sleep(0.01)


def first_thing() -> None:
    nap()


class Account:
    def __init__(self, is_last: bool) -> None:
        if is_last:
            nap()


def numbers() -> Iterator[int]:
    yield 1
    nap()


def größe_测量() -> None:
    nap()


def compare(_left: int, _right: int) -> int:
    nap()
    return 0


def sort_in_c() -> None:
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, callback)


async def legacy_lookup() -> None:
    await asyncio.sleep(0)
    nap()


async def handle() -> None:
    await legacy_lookup()


def descend(depth: int) -> None:
    return descend(depth - 1) if depth else nap()


def too_deep(depth: int) -> None:
    return too_deep(depth - 1) if depth else time.sleep(0.01)


def give(lock: threading.Lock) -> None:
    nap()
    time.sleep(0.05)
    lock.release()


def take() -> None:
    lock = threading.Lock()
    lock.acquire()
    threading.Thread(target=give, args=[lock]).start()
    lock.acquire()


def in_child() -> None:
    if os.fork() == 0:
        nap()
        os._exit(0)
    os.wait()


time.sleep(0.05)
first_thing()
for count in range(100):  # enough for the call to be specialised
    Account(count == 99)
list(numbers())
größe_测量()
sort_in_c()
asyncio.run(handle())
descend(150)
too_deep(600)
for count in range(5):  # each is freed at once, and the next takes its address
    exec(compile("\n" * count * 300 + "nap()", f"generated-{count}.py", "exec"))
take()
in_child()
