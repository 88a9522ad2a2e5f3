"""The root causes of big.dat's two vCPUs, which keep every interval in memory."""
import json
import subprocess
from pathlib import Path

from harness import WHYWAIT, measure, show, show_ratio


def main(data: Path) -> None:
    trace = data / "big.dat"
    info = subprocess.run([WHYWAIT, "info", "--json", trace], check=True, capture_output=True)
    switches = json.loads(info.stdout)["events"]["sched_switch"]
    ours = measure([WHYWAIT, "vcpu", "--root-cause", "-i", trace], runs=3)
    show_ratio("vcpu --root-cause on big.dat, to wc -l big.txt", ours,
               measure(["wc", "-l", data / "big.txt"]), 20)
    show("vcpu --root-cause on big.dat, memory", ours.peak_mb * 1e6 / switches, "B/switch", 100)
