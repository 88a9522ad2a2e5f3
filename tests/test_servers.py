"""Real servers, recorded from outside, against what their clients measured. `make accuracy` runs
all the scenarios of lab/servers, also on Linux 6.1."""
import resource
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import pytest

from support import ROOT, WHYWAIT, needs_root, run, run_json

sys.path.append(str(ROOT / "lab" / "servers"))
import clients  # noqa: E402
import scenarios  # noqa: E402
import servers  # noqa: E402

MS = 1_000_000
pytestmark = [pytest.mark.system, needs_root]


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


def require(program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")


@pytest.mark.parametrize("name", ["config-lock", "nginx-tls", "go-back-end", "worker-pool"])
def test_the_planted_tail_is_found(name, tmp_path, monkeypatch):
    monkeypatch.setattr(scenarios, "STALL", 0.3)  # to stand out on a busy machine too
    require(scenarios.SCENARIOS[name].needs)
    path = tmp_path / "server.ww"
    truth = scenarios.measure(name, True, WHYWAIT, path)
    result = run_json("requests", path)
    assert scenarios.faults(name, result, truth) == []
    assert scenarios.measured_endpoint(result, truth)["count_is_sure"]
    waits = scenarios.measured_endpoint(result, truth)["slow"]["waits"]
    assert not [wait for wait in waits if wait["ns"] > 100 * MS
                and wait["resource"] and wait["resource"]["name"].startswith("client ")]
    assert run_json("report", path)["verdict"] == result["verdict"]


@pytest.mark.parametrize("program", ["redis-server", "python3"])
def test_an_idle_server_is_called_idle(stack, program):
    """Python's polls its one socket with a timeout, as a client does whose peer is silent."""
    require(program)
    server = (servers.python(stack, "config_lock.py", 0.01) if program == "python3"
              else servers.redis(stack))
    report = run_json("run", "-p", server.pid, "-d", "1.1")
    assert "idle" in report["verdict"] and report["remedy"] is None


def test_a_slow_request_saves_the_window(stack, tmp_path):
    require("redis-server")
    server = servers.redis(stack)
    quick, slow = (clients.redis(server.port, command) for command in ("PING", "DEBUG SLEEP 0.25"))
    (tmp_path / "flight.1.ww").write_text("of an earlier run")
    with scenarios.recording(WHYWAIT, server.pid, "-o", tmp_path / "flight.ww", "--last", "1s",
                             "--save-if-slower", "200ms", "--max-saves", "2") as recorder:
        for news in ("flight.2.ww", "no more are saved"):
            clients.time_requests([quick], 10, 0)
            slow()
            assert news in recorder.stderr.readline()
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "flight.1.ww", "flight.2.ww", "flight.ww"]
    assert (tmp_path / "flight.1.ww").read_text() == "of an earlier run"
    [endpoint] = run_json("requests", tmp_path / "flight.2.ww")["endpoints"]
    assert endpoint["count"] == 11 and endpoint["max_ns"] >= 250 * MS


@pytest.mark.parametrize("options", [[], ["--buffer", "4096"]], ids=str)
def test_a_saturated_server_has_every_request_counted(stack, tmp_path, options):
    """The CPUs' own buffers wrap around many times, and the small ones overflow into the rings."""
    require("redis-benchmark")
    server, path = servers.redis(stack), tmp_path / "server.ww"
    with scenarios.recording(WHYWAIT, server.pid, "-o", path, *options):
        subprocess.run(["redis-benchmark", "-h", "127.0.0.1", "-p", str(server.port), "-n",
                        "100000", "PING"], check=True, stdout=subprocess.DEVNULL)
    assert run_json("info", path)["quality"]["lost_events"] == 0
    # It asks for the server's configuration first, in one write.
    assert endpoint_of(path, server.endpoint)["count"] == 100_001


def test_save_if_slower_needs_a_longer_window():
    assert "--last" in run("record", "--save-if-slower", "1s", "true", status=2).err


def endpoint_of(path, name):
    [endpoint] = [each for each in run_json("requests", path)["endpoints"] if each["name"] == name]
    return endpoint


def test_queueing_before_accept_counts_and_unix_sockets_are_told_apart(stack, tmp_path):
    require("redis-server")
    server = servers.redis(stack)
    unix, path = server.folder / "admin.sock", tmp_path / "server.ww"
    with scenarios.recording(WHYWAIT, server.pid, "-o", path):
        for _ in range(50):  # each is likely to get the last one's address in the kernel
            clients.redis(unix, "PING")()
            time.sleep(0.002)
        stall = threading.Thread(target=clients.redis(unix, "DEBUG SLEEP 0.4"))
        stall.start()
        time.sleep(0.1)
        [queued] = clients.time_requests([clients.redis(server.port, "PING")], 1, 0, urgent=True)
        stall.join()
    assert endpoint_of(path, server.endpoint)["max_ns"] == pytest.approx(queued, rel=0.1)
    local = endpoint_of(path, str(unix))
    assert (local["count"], local["connections"], local["count_is_sure"]) == (51, 51, True)


def test_a_client_that_asks_before_it_has_read_makes_the_count_unsure(stack, tmp_path):
    require("redis-server")
    server = servers.redis(stack)
    unix, path = server.folder / "admin.sock", tmp_path / "server.ww"
    with scenarios.recording(WHYWAIT, server.pid, "-o", path), clients.connect(unix) as client:
        for sent in range(1, 21):
            client.sendall(b"PING\r\n")
            while len(client.recv(999, socket.MSG_PEEK)) < sent * len(b"+PONG\r\n"):
                time.sleep(0.001)
            time.sleep(0.005)
    endpoint = endpoint_of(path, str(unix))
    assert (endpoint["count"], endpoint["overlapped"], endpoint["count_is_sure"]) == (20, 19, False)


def test_a_client_that_reads_late_is_the_cause(stack, tmp_path):
    require("nginx")
    server, path = servers.nginx(stack, "root .; sendfile on;"), tmp_path / "server.ww"
    size = 20 << 20
    (server.folder / "large").write_bytes(bytes(size))
    others = clients.http(server.port)
    with scenarios.recording(WHYWAIT, server.pid, "-o", path), \
            clients.connect(server.port) as late:
        late.sendall(b"GET /large HTTP/1.0\r\n\r\n")
        clients.time_requests([others], 24, 0.05)
        assert len(late.makefile("rb").read()) > size
    slowest = endpoint_of(path, server.endpoint)["slowest"][0]
    cause = slowest["causes"][0]
    assert slowest["bytes_out"] > size and cause["ns"] > 900 * MS
    assert (cause["kind"], cause["parts"][0]["resource"]["name"]) == ("network", "the client")


ASYNC_SERVER = """
import asyncio, hashlib, sys, time
due, gate = 0, asyncio.Event()

async def serve(reader, writer):
    global due
    while word := (await reader.readline()).strip():
        if word == b"nap":
            due = time.monotonic() + 1
            await asyncio.sleep(1)
        elif word == b"wait":
            await gate.wait()
        elif word == b"work":
            await asyncio.to_thread(hashlib.pbkdf2_hmac, "sha256", b"", b"", 6_000_000)
        elif word == b"release":  # the nap ends while the loop is awake
            while time.monotonic() < due:
                pass
            gate.set()
        writer.write(b"ok\\r\\n")

async def main():
    await asyncio.start_server(serve, "127.0.0.1", int(sys.argv[1]))
    while True:
        await asyncio.sleep(float(sys.argv[2]))

asyncio.run(main())
"""


@pytest.mark.parametrize("word, tick, kind", [("nap", 99, "timer"), ("wait", 99, "unknown"),
                                              ("wait", 0.005, "unknown"), ("work", 0.005, "cpu")])
def test_a_requests_own_timer_is_told_from_its_loops_ticks(stack, tmp_path, word, tick, kind):
    server = servers.program(stack, [sys.executable, "-c", ASYNC_SERVER], tick)
    path, ping = tmp_path / "server.ww", clients.redis(server.port, "ping")
    slow = threading.Thread(target=clients.redis(server.port, word))
    release = clients.redis(server.port, "release")
    with scenarios.recording(WHYWAIT, server.pid, "-o", path):
        slow.start()
        clients.time_requests([ping], 14, 0.05)
        release()
        slow.join()
    slowest = endpoint_of(path, server.endpoint)["slowest"][0]
    timers = sum(cause["ns"] for cause in slowest["causes"] if cause["kind"] == "timer")
    assert (timers > slowest["ns"] / 2) == (kind == "timer")
    assert next(cause["kind"] for cause in slowest["causes"] if cause["kind"] != "runqueue") == kind


def test_connections_without_requests_or_replies_are_counted(stack, tmp_path):
    require("redis-server")
    server = servers.redis(stack)
    path = tmp_path / "server.ww"
    ping = clients.redis(server.port, "PING")
    with scenarios.recording(WHYWAIT, server.pid, "-o", path):
        silent, half_closed, abandoned, waiting = (clients.connect(server.port) for _ in range(4))
        stack.enter_context(waiting).sendall(b"BLPOP never 0\r\n")
        abandoned.sendall(b"BLPOP never 0\r\n")
        half_closed.sendall(b"PING\r\n")
        assert half_closed.recv(99) == b"+PONG\r\n"
        stack.enter_context(half_closed).shutdown(socket.SHUT_WR)
        ping()
        silent.close()
        abandoned.close()
        for _ in range(2):
            time.sleep(0.1)
            ping()
    endpoint = endpoint_of(path, server.endpoint)
    assert [endpoint[key] for key in ("count", "unanswered", "pending")] == [4, 1, 1]
    assert endpoint["silent_connections"] >= 1  # and perhaps the probe that saw it start


def test_fifty_thousand_connections_at_once(tmp_path):
    """Each of several processes is both ends of its share, to stay within the limit on files.
    A client that is on the serving thread would be followed too, as a call."""
    share = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1] // 2 - 50, 5000)
    program = f"""if 1:
        import concurrent.futures, multiprocessing, resource, socket
        resource.setrlimit(resource.RLIMIT_NOFILE, [{2 * share + 50}] * 2)
        count = -(-50_000 // {share})
        all_open = multiprocessing.Barrier(count)
        def run(number):
            listener = socket.socket(socket.AF_UNIX)
            listener.bind(f"{tmp_path}/{{number}}")
            listener.listen({share})
            def ask():
                clients = [socket.socket(socket.AF_UNIX) for _ in range({share})]
                for client in clients:
                    client.connect(listener.getsockname())
                    client.send(b"?")
                return clients
            clients = concurrent.futures.ThreadPoolExecutor().submit(ask)
            accepted = []
            for _ in range({share}):
                accepted.append(listener.accept()[0])
                accepted[-1].recv(1)
            all_open.wait()
            for served in accepted:
                served.send(b"!")
        for number in range(count):
            multiprocessing.Process(target=run, args=(number,)).start()"""
    subprocess.run([WHYWAIT, "record", "-o", tmp_path / "many.ww", "/usr/bin/python3", "-c",
                    program], check=True)
    endpoints = run_json("requests", tmp_path / "many.ww")["endpoints"]
    assert {(each["count"], each["connections"]) for each in endpoints} == {(share, share)}
    assert share * len(endpoints) >= 50_000
