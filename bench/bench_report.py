"""The time and memory of finding causes, and how they grow with ten times the events."""
import json
import subprocess
from pathlib import Path

from harness import WHYWAIT, measure, show, show_ratio
from long_trace import measure_piped


def main(data: Path) -> None:
    trace, text = data / "big.dat", data / "big.txt"
    info = subprocess.run([WHYWAIT, "info", "--json", trace], capture_output=True, check=True)
    switches = json.loads(info.stdout)["events"]["sched_switch"]
    peer = measure(["wc", "-l", text])
    for what in (["report"], ["report", "--focus", "postgres"], ["vcpu", "--root-cause", "-i"]):
        cost = measure([WHYWAIT, *what, trace], runs=3)
        show_ratio(f"{' '.join(what)} big.dat, to wc -l big.txt", cost, peer, 20)
        show("  memory for each switch", cost.peak_mb * 1e6 / switches, "bytes", 100)

    # Without its vCPUs' names the same trace is a program of ten threads, which takes another path.
    for what, vcpus in (("a VM", True), ("a program", False)):
        arguments = ["report"] if vcpus else ["report", "--focus", "churn"]  # in every copy
        once, tenfold = (measure_piped(arguments, text, copies, vcpus) for copies in (1, 10))
        show(f"report on big.txt as {what}: CPU time to wc -l", once.cpu_seconds / peer.seconds,
             "times", 20)
        show("  CPU time at ten times the size", tenfold.cpu_seconds / once.cpu_seconds, "times")
        show("  memory for each switch, at that size", tenfold.peak_mb * 1e5 / switches, "bytes",
             100)
