"""Servers with a planted tail. Each is recorded from outside, on connections that were opened
before the recording, while its client measures the truth."""
import math
import re
import signal
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, Optional, Sequence, Union

import clients
import servers
from servers import Server

IN_LAB = socket.gethostname() == "lab"
# A planted stall must stand out from the ordinary requests, which the emulator makes slow.
STALL = 0.4 if IN_LAB else 0.08


@dataclass
class Load:
    server: Server
    clients: Sequence[clients.Ask]
    count: int  # from each client
    pause: float = STALL / 25


@dataclass
class Scenario:
    set_up: Callable[[ExitStack, float], Load]
    needs: str  # a program
    answer: str  # a regular expression that the verdict must match
    what_if: str  # what the fixed variant does
    lab_only: bool = False


def repeat(stack: ExitStack, ask: clients.Ask, period: float) -> None:
    """On another endpoint than the measured one, so that the client's count stays the truth."""
    done = threading.Event()

    def run() -> None:
        while not done.wait(period):
            ask()

    thread = threading.Thread(target=run)
    thread.start()
    stack.callback(thread.join)
    stack.callback(done.set)


def config_lock(stack: ExitStack, stall: float) -> Load:
    server = servers.python(stack, "config_lock.py", stall)
    return Load(server, [clients.http(server.port)], 300, STALL / 18)


def worker_pool(stack: ExitStack, stall: float) -> Load:
    server = servers.python(stack, "worker_pool.py", stall)
    return Load(server, [clients.http(server.port) for _ in range(3)], 150)


def node_block(stack: ExitStack, stall: float) -> Load:
    server = servers.node(stack, "dedupe.js", stall)
    return Load(server, [clients.http(server.port)], 600, 0)


def node_timer(stack: ExitStack, stall: float) -> Load:
    server = servers.node(stack, "late_timer.js", stall)
    return Load(server, [clients.http(server.port) for _ in range(3)], 200)


def node_pool(stack: ExitStack, stall: float) -> Load:
    server = servers.node(stack, "archive.js", stall)
    return Load(server, [clients.http(server.port) for _ in range(3)], 200)


def postgres_lock(stack: ExitStack, stall: float) -> Load:
    server = servers.postgres(stack)
    admin = server.folder / f".s.PGSQL.{server.port}"
    clients.postgres(admin, "create table prices as select 1 as price")()
    mode = "access exclusive" if stall else "access share"
    repeat(stack, clients.postgres(
        admin, f"begin; lock table prices in {mode} mode; select pg_sleep({STALL}); commit"),
        5 * STALL)
    return Load(server, [clients.postgres(server.port, "select price from prices")
                         for _ in range(2)], 300)


def nginx_back_end(stack: ExitStack, stall: float, tls: bool = False) -> Load:
    back_end = servers.python(stack, "billing.py", stall)
    server = servers.nginx(stack, 'proxy_pass http://back; proxy_http_version 1.1; '
                           'proxy_set_header Connection "";', back_end.endpoint, tls)
    return Load(server, [clients.http(server.port, tls) for _ in range(4)], 150)


def go_back_end(stack: ExitStack, stall: float) -> Load:
    back_end = servers.python(stack, "billing.py", stall)
    binary = servers.scratch_folder(stack) / "gateway"
    subprocess.run(["go", "build", "-o", binary, servers.PROGRAMS / "gateway.go"], check=True)
    server = servers.program(stack, [binary, back_end.endpoint], stall)
    return Load(server, [clients.http(server.port) for _ in range(3)], 200)


def redis_scan(stack: ExitStack, stall: float) -> Load:
    server = servers.redis(stack)
    admin = server.folder / "admin.sock"
    clients.redis(admin, "DEBUG POPULATE 400000")()
    repeat(stack, clients.redis(admin, "KEYS *missing*" if stall else "EXISTS missing"), 5 * STALL)
    return Load(server, [clients.redis(server.port, "GET missing") for _ in range(2)], 300)


def java_gc(stack: ExitStack, stall: float) -> Load:
    classes = servers.scratch_folder(stack)
    subprocess.run(["javac", "-d", classes, servers.PROGRAMS / "Catalog.java"], check=True)
    server = servers.program(stack, [
        "java", "-XX:+UseSerialGC", "-Xms110m", "-Xmx110m", "-Xmn30m", "-XX:+AlwaysPreTouch",
        "-XX:PretenureSizeThreshold=100k", "-cp", classes, "Catalog"], stall)
    return Load(server, [clients.http(server.port)], 450, 0.002)


def cpu_quota(stack: ExitStack, stall: float) -> Load:
    group = Path("/sys/fs/cgroup/shop")
    (group.parent / "cgroup.subtree_control").write_text("+cpu")
    group.mkdir(exist_ok=True)
    (group / "cpu.max").write_text("max")
    server = servers.program(stack, [
        "sh", "-c", f'echo $$ >{group}/cgroup.procs && exec "$@"', "sh", "/usr/bin/python3",
        servers.PROGRAMS / "busy.py"], stall)
    (group / "cpu.max").write_text("50000 250000" if stall else "max")
    return Load(server, [clients.http(server.port)], 300, 0.01)


SCENARIOS = {
    "config-lock": Scenario(config_lock, "python3", r"lock.*reload_config", "lock=0"),
    "worker-pool": Scenario(worker_pool, "python3", r"sleep.*refresh_token", "timer=0"),
    "node-block": Scenario(node_block, "node", r"in dedupe ", "dedupe=0"),
    "node-timer": Scenario(node_timer, "node", r"on a timer|for a timeout", "timer=0"),
    "node-pool": Scenario(node_pool, "node", r"computing.*(deflate|longest_match|libz)", "cpu=0"),
    "postgres-lock": Scenario(postgres_lock, "pgbench", r"lock.*(sleep|slept)", "lock=0"),
    "nginx-back-end": Scenario(nginx_back_end, "nginx", r"127\.0\.0\.1:\d+.*billing", "billing=0"),
    "nginx-tls": Scenario(lambda stack, stall: nginx_back_end(stack, stall, tls=True), "nginx",
                          r"127\.0\.0\.1:\d+.*billing", "billing=0"),
    "go-back-end": Scenario(go_back_end, "go", r"127\.0\.0\.1:\d+.*billing", "billing=0"),
    "redis-scan": Scenario(redis_scan, "redis-server", r"keysCommand|stringmatchlen|dictNext",
                           "redis-server=0"),
    "java-gc": Scenario(java_gc, "javac", r"garbage collect", "cpu=0"),
    "cpu-quota": Scenario(cpu_quota, "python3", r"cpu\.max", "limit=0", lab_only=True),
}


@contextmanager
def recording(whywait: Path, pid: int, *options: Union[str, Path]) -> Iterator[subprocess.Popen]:
    """The recorder's first line says that it has started."""
    with subprocess.Popen([whywait, "record", "-p", str(pid), *options], stderr=subprocess.PIPE,
                          text=True) as recorder:
        assert recorder.stderr
        said = recorder.stderr.readline()
        try:
            yield recorder
        finally:
            recorder.send_signal(signal.SIGTERM)
            said += recorder.stderr.read()
    if recorder.returncode:
        raise RuntimeError(said)


def measure(name: str, slow: bool, whywait: Path, path: Optional[Path]) -> dict[str, object]:
    """Runs a scenario, records it if there is a `path`, and gives what its client saw."""
    with ExitStack() as stack:
        load = SCENARIOS[name].set_up(stack, STALL if slow else 0)
        clients.time_requests(load.clients, 5, 0)
        if path:
            stack.enter_context(recording(whywait, load.server.pid, "-o", path))
        latencies = clients.time_requests(load.clients, load.count, load.pause, urgent=True)

    def percentile(share: float) -> int:
        return latencies[math.ceil(share * len(latencies)) - 1]

    return {"endpoint": load.server.endpoint, "count": len(latencies), "p50_ns": percentile(0.5),
            "p99_ns": percentile(0.99), "max_ns": latencies[-1]}


def measured_endpoint(result: dict[str, Any], truth: dict[str, Any]) -> dict[str, Any]:
    """`result` is what `whywait requests --json` printed."""
    return next(each for each in result["endpoints"] if each["name"] == truth["endpoint"])


def faults(name: str, result: dict[str, Any], truth: dict[str, Any]) -> list[str]:
    endpoint = measured_endpoint(result, truth)
    found = [f"{key} is {endpoint[key]}, not {truth[key]}"
             for key, tolerance in (("count", 0.02), ("max_ns", 0.1))
             if abs(endpoint[key] - truth[key]) > tolerance * truth[key]]
    return found + ([] if re.search(SCENARIOS[name].answer, result["verdict"])
                    else [f"the planted cause is not in: {result['verdict']}"])
