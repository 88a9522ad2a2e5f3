"""What recording costs three saturated servers, beside perf record. Needs root."""
import math
import os
import re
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

SECONDS = 1
ROUNDS = int(os.environ.get("ROUNDS", 15))
MILLION = 1_000_000
BUSY_TRACEPOINTS = ["sched_switch", "sched_waking", "sched_exit_tp", "softirq_entry",
                    "softirq_exit", "netif_rx", "sk_data_ready", "sock_recv_length",
                    "sock_send_length"]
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
    with subprocess.Popen(recorder, stderr=subprocess.DEVNULL) as process:
        try:
            warm_up()
            warm_up()
            return load()
        finally:
            process.terminate()


def with_children(pid: int) -> str:
    return ",".join([str(pid), *subprocess.run(["pgrep", "-P", str(pid)], capture_output=True,
                                               text=True).stdout.split()])


def median_with_bounds(values: list[float]) -> tuple[float, str]:
    """The bounds hold the true median 95 times in 100, however the values are distributed."""
    ordered = sorted(values)
    outside = max(round(len(ordered) / 2 - math.sqrt(len(ordered))) - 1, 0)
    return statistics.median(ordered), f"{ordered[outside]:.1f} to {ordered[-1 - outside]:.1f}"


def compare(name: str, server: servers.Server, load: Load, file: Path) -> None:
    perf: Command = ["perf", "record", "-g", "-e", "sched:sched_switch", "-e", "sched:sched_waking",
                     "--no-buildid", "--no-buildid-cache", "-o", file, "-p"]
    recorders: dict[str, Command] = {
        "whywait": [WHYWAIT, "record", "-o", file, "-p", str(server.pid)],
        "perf": [*perf, with_children(server.pid)],
        # Only so does perf see who wakes the server, as whywait does.
        "perf with the client": [*perf, f"{with_children(server.pid)},{os.getpid()}"],
        "empty": [file.with_name("empty_hooks"), *BUSY_TRACEPOINTS],
    }
    losses: dict[str, list[float]] = {who: [] for who in recorders}
    load()
    bare = [load()]
    # The machine's speed drifts, so each recording is compared with the bare runs around it.
    for _ in range(ROUNDS):
        for who, recorder in recorders.items():
            recorded = under(recorder, load, load)
            file.unlink(missing_ok=True)  # or writing it back would slow the next run
            bare.append(load())
            losses[who].append(100 * (1 - recorded / statistics.mean(bare[-2:])))
    ours, our_bounds = median_with_bounds(losses.pop("whywait"))
    show(f"{name}: throughput lost", ours, "%", 5,
         f"{our_bounds}, of {statistics.median(bare):.0f} a second")
    least, bounds = median_with_bounds(losses.pop("empty"))
    show(f"{name}: lost to empty programs on the same tracepoints", least, "%", note=bounds)
    for peer, peers_losses in losses.items():
        theirs, bounds = median_with_bounds(peers_losses)
        show(f"{name}: against {peer}", ours / theirs if theirs > 0 else math.inf, "times", 0.33,
             f"it loses {theirs:.1f}% ({bounds})")


def time_analysis(file: Path) -> None:
    with ExitStack() as stack:
        server = servers.redis(stack)
        under([WHYWAIT, "record", "-o", file, "-p", str(server.pid)],
              lambda: redis_load(server, MILLION // 20), lambda: redis_load(server, MILLION))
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
        subprocess.run(["gcc", "-o", file.with_name("empty_hooks"),
                        ROOT / "bench" / "empty_hooks.c", "-lbpf"], check=True)
        for set_up in (pgbench, wrk, redis_benchmark):
            with ExitStack() as stack:
                compare(set_up.__name__.replace("_", "-"), *set_up(stack), file)
        time_analysis(file)
