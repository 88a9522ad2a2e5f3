"""Waits once on each sort of thing that the recorder names, for PAUSE seconds each, in the current
directory. A helper process ends each wait. Prints what the names must be, as JSON."""
import ctypes
import fcntl
import json
import os
import select
import signal
import socket
import sys
import time
from typing import Callable

PAUSE = float(sys.argv[1])
expected: dict[str, dict] = {}


def is_waiting(pid: int) -> bool:
    with open(f"/proc/{pid}/stat") as status:
        return status.read().rpartition(") ")[2][0] in "ST"


def ended_by(label: str, kind: str, name: str, wait: Callable, end: Callable,
             begin: Callable = lambda: None) -> None:
    ready, told = os.pipe()
    helper = os.fork()
    if helper == 0:
        begin()
        os.write(told, b"!")
        while not is_waiting(os.getppid()):
            time.sleep(0.001)
        time.sleep(PAUSE)
        end()
        os._exit(0)
    os.read(ready, 1)
    wait()
    os.close(ready)
    os.close(told)
    expected[label] = {"kind": kind, "name": name, "helper": helper}


def connection(family: int, address) -> tuple[socket.socket, socket.socket, str]:
    listener = socket.create_server(address, family=family)
    client = socket.socket(family)
    client.connect(listener.getsockname())
    name = address if family == socket.AF_UNIX else "%s:%d" % listener.getsockname()
    return client, listener.accept()[0], name


def on_socket(label: str, wait: Callable, family: int = socket.AF_INET,
              address=("127.0.0.1", 0)) -> None:
    client, server, name = connection(family, address)
    quiet = connection(socket.AF_INET, ("127.0.0.1", 0))
    ended_by(label, "socket", name, lambda: wait(client, quiet[0]), lambda: server.send(b"!"))


def in_poller(poller, timeout: float) -> Callable:
    def wait(client: socket.socket, quiet: socket.socket) -> None:
        poller.register(quiet, select.POLLIN)
        poller.register(client, select.POLLIN)
        poller.poll(timeout)
    return wait


def on_fifo(label: str, path: bytes) -> None:
    """Each gets the same descriptor."""
    os.mkfifo(path)
    fifo = os.open(path, os.O_RDWR)
    ended_by(label, "pipe", os.fsdecode(os.path.abspath(path)), lambda: os.read(fifo, 1),
             lambda: os.write(fifo, b"!"))
    os.close(fifo)
    os.unlink(path)


def on_file_lock(label: str, lock: Callable) -> None:
    def take() -> None:
        lock(os.open(label, os.O_RDWR | os.O_CREAT), fcntl.LOCK_EX)
    ended_by(label, "lock", os.path.abspath(label), take, lambda: None, begin=take)


def on_deep_fifo() -> None:
    for _ in range(8):
        os.mkdir("d" * 200)
        os.chdir("d" * 200)
    on_fifo("deep", b"deep.fifo")


def stopped() -> None:
    me = os.getpid()
    ended_by("stopped", "", "", lambda: os.kill(me, signal.SIGSTOP),
             lambda: os.kill(me, signal.SIGCONT))


ctypes.CDLL(None).prctl(15, b"waiter")  # PR_SET_NAME
# To wait for a helper's exit would put the path through the helper, and past the wait that it ends.
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
on_socket("recv", lambda client, _: client.recv(1))
on_socket("unix", lambda client, _: client.recv(1), socket.AF_UNIX, os.path.abspath("app.sock"))
on_socket("select", lambda client, quiet: select.select([quiet, client], [], []))
on_socket("poll", in_poller(select.poll(), 60000))
on_socket("epoll", in_poller(select.epoll(), 60))
on_fifo("fifo", b"first.fifo")
on_fifo("reused descriptor", b"second.fifo")
on_fifo("hostile", b"<b>\x1b[31m\xff\n.fifo")
on_file_lock("flock", fcntl.flock)
on_file_lock("lockf", fcntl.lockf)
stopped()
on_deep_fifo()
time.sleep(3 * PAUSE)
print(json.dumps(expected))
