"""The time and memory of finding causes, and how they grow with ten times the events."""
import json
import subprocess
from pathlib import Path

from harness import ROOT, WHYWAIT, measure, show, show_ratio
from long_trace import measure_piped


BASELINE = "4bc599f"  # the release before the wait graph


def build_baseline(data: Path) -> Path:
    source = data / BASELINE
    if not (source / "build" / "whywait").exists():
        source.mkdir(exist_ok=True)
        tree = subprocess.check_output(["git", "archive", BASELINE], cwd=ROOT)
        subprocess.run(["tar", "x"], input=tree, cwd=source, check=True)
        subprocess.run([source / "scripts" / "install-packages", "build"], check=True)
        subprocess.run(["make", "MESON_OPTIONS=-Drecorder=disabled"], cwd=source, check=True,
                       stdout=subprocess.DEVNULL)
    return source / "build" / "whywait"


def time_window_queries(trace: Path) -> float:
    subprocess.run(["ninja", "-C", WHYWAIT.parent, "tests/window-queries"], check=True,
                   stdout=subprocess.DEVNULL)
    return float(subprocess.check_output([WHYWAIT.parent / "tests/window-queries", trace, "churn"]))


def main(data: Path) -> None:
    trace, text = data / "big.dat", data / "big.txt"
    info = subprocess.run([WHYWAIT, "info", "--json", trace], capture_output=True, check=True)
    switches = json.loads(info.stdout)["events"]["sched_switch"]
    peer = measure(["wc", "-l", text])
    for what in (["report"], ["report", "--focus", "postgres"], ["vcpu", "--root-cause", "-i"]):
        cost = measure([WHYWAIT, *what, trace], runs=3)
        show_ratio(f"{' '.join(what)} big.dat, to wc -l big.txt", cost, peer, 20)
        show("  memory for each switch", cost.peak_mb * 1e6 / switches, "bytes",
             80 if what == ["report"] else 100)
    report = measure([WHYWAIT, "report", trace])
    show_ratio(f"report big.dat, to commit {BASELINE}", report,
               measure([build_baseline(data), "report", trace]), 1)
    show("10,000 queries of 1 ms, to the report", time_window_queries(trace) / report.seconds,
         "times", 2)

    # Without its vCPUs' names the same trace is a program of ten threads, which takes another path.
    for what, vcpus in (("a VM", True), ("a program", False)):
        arguments = ["report"] if vcpus else ["report", "--focus", "churn"]  # in every copy
        once, tenfold = (measure_piped(arguments, text, copies, vcpus) for copies in (1, 10))
        show(f"report on big.txt as {what}: CPU time to wc -l", once.cpu_seconds / peer.seconds,
             "times", 20)
        show("  CPU time at ten times the size", tenfold.cpu_seconds / once.cpu_seconds, "times")
        show("  memory for each switch, at that size", tenfold.peak_mb * 1e5 / switches, "bytes",
             100)
