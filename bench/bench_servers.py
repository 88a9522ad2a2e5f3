"""What recording costs three saturated servers, beside perf record. Needs root."""
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Callable

from harness import ROOT, WHYWAIT, Command, measure, show, show_ratio

sys.path.append(str(ROOT / "lab" / "servers"))
import servers  # noqa: E402

SECONDS = 2
ROUNDS = int(os.environ.get("ROUNDS", 5))
MILLION = 1_000_000
Load = Callable[[], float]  # gives requests a second


def rate(command: Command, pattern: str) -> float:
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return float(re.findall(pattern, printed)[-1])


def pgbench(stack: ExitStack) -> tuple[servers.Server, Load]:
    server = servers.postgres(stack)
    command = [servers.postgres_programs() / "pgbench", "-h", server.folder, "-p",
               str(server.port), "-U", "bench", "postgres"]
    subprocess.run([*command, "-i", "-q"], check=True, capture_output=True)
    return server, lambda: rate([*command, "-n", "-S", "-c", "8", "-j", "2", "-T", str(SECONDS)],
                                r"tps = ([\d.]+)")


def wrk(stack: ExitStack) -> tuple[servers.Server, Load]:
    server = servers.nginx(stack, "root .;")
    (server.folder / "page.html").write_text("x" * 612)
    return server, lambda: rate(["wrk", "-t", "1", "-c", "32", "-d", str(SECONDS),
                                 f"http://{server.endpoint}/page.html"], r"Requests/sec: *([\d.]+)")


def redis_load(server: servers.Server, count: int) -> float:
    return rate(["redis-benchmark", "-h", "127.0.0.1", "-p", str(server.port), "-q", "-t", "get",
                 "-n", str(count)], r"([\d.]+) requests per second")


def redis_benchmark(stack: ExitStack) -> tuple[servers.Server, Load]:
    server = servers.redis(stack)
    count = int(SECONDS * redis_load(server, 50_000))
    return server, lambda: redis_load(server, count)


def under(recorder: Command, warm_up: Load, load: Load) -> float:
    """The recorder starts, and reads the server's symbols, during the warm-up."""
    if not recorder:
        return load()
    with subprocess.Popen(recorder, stderr=subprocess.DEVNULL) as process:
        try:
            warm_up()
            return load()
        finally:
            process.send_signal(signal.SIGINT)


def with_children(pid: int) -> str:
    return ",".join([str(pid), *subprocess.run(["pgrep", "-P", str(pid)], capture_output=True,
                                               text=True).stdout.split()])


def compare(name: str, server: servers.Server, load: Load, file: Path) -> None:
    recorders: dict[str, Command] = {
        "bare": [],
        "whywait": [WHYWAIT, "record", "-o", file, "-p", str(server.pid)],
        "perf": ["perf", "record", "-g", "-e", "sched:sched_switch", "-e", "sched:sched_waking",
                 "--no-buildid", "--no-buildid-cache", "-o", file.with_suffix(".perf"), "-p",
                 with_children(server.pid)],
    }
    load()
    # In turns, so that a change in the machine's speed hits all alike.
    rounds = [{who: under(recorder, load, load) for who, recorder in recorders.items()}
              for _ in range(ROUNDS)]
    losses = {who: sorted(100 * (1 - rates[who] / rates["bare"]) for rates in rounds)
              for who in ("whywait", "perf")}
    ours, perfs = (statistics.median(losses[who]) for who in ("whywait", "perf"))
    bare = statistics.median(rates["bare"] for rates in rounds)
    show(f"{name}: throughput lost", ours, "%", 5,
         f"{losses['whywait'][0]:.1f} to {losses['whywait'][-1]:.1f}, of {bare:.0f} a second")
    show(f"{name}: throughput lost, against perf", ours / perfs if perfs > 0 else float("inf"),
         "times", 0.33, f"perf loses {perfs:.1f}% ({losses['perf'][0]:.1f} to "
         f"{losses['perf'][-1]:.1f})")


def time_analysis(file: Path) -> None:
    with ExitStack() as stack:
        server = servers.redis(stack)
        under([WHYWAIT, "record", "-o", file, "-p", str(server.pid)],
              lambda: redis_load(server, MILLION // 10), lambda: redis_load(server, MILLION))
    ours = measure([WHYWAIT, "requests", file], 3)
    show_ratio("requests on a million of them, against report", ours,
               measure([WHYWAIT, "report", file], 3), 3)
    # The report on a server explains its requests too. That on its client does not.
    show_ratio("the same, against the report on the client", ours,
               measure([WHYWAIT, "report", "--focus", "redis-benchmark", file], 3), 3)
    show("requests: memory", ours.peak_mb, "MB")


def main(data: Path) -> None:
    if os.geteuid() != 0:
        print("skipped: recording needs root")
        return
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "recording.ww")
        for set_up in (pgbench, wrk, redis_benchmark):
            with ExitStack() as stack:
                compare(set_up.__name__.replace("_", "-"), *set_up(stack), file)
        time_analysis(file)
