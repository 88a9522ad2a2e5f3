"""The report's time and memory, on big.dat and on ten times its events."""
import json
import subprocess
from pathlib import Path

from harness import WHYWAIT, measure, show, show_ratio


def main(data: Path) -> None:
    trace = data / "big.dat"
    info = subprocess.run([WHYWAIT, "info", "--json", trace], capture_output=True, check=True)
    switches = json.loads(info.stdout)["events"]["sched_switch"]
    peer = measure(["wc", "-l", data / "big.txt"])
    for what, focus in (("its VM", []), ("one thread", ["--focus", "postgres"])):
        cost = measure([WHYWAIT, "report", trace, *focus])
        show_ratio(f"report on big.dat, {what}, to wc -l big.txt", cost, peer, 20)
        show("  memory for each switch", cost.peak_mb * 1e6 / switches, "bytes", 100)
