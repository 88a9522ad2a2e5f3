"""An x86 Linux boot under emulation, bare and with the TLB probes on."""
import json
import os
import shlex
import statistics
import subprocess
import time
from pathlib import Path

from harness import ROOT, WHYWAIT, show

PAIRS = 7
QEMU = "qemu-system-x86_64"


def boot(qemu: str) -> tuple[float, bytes]:
    start = time.perf_counter()
    done = subprocess.run([ROOT / "lab" / "tlb" / "boot-linux.sh"], check=True,
                          env={**os.environ, "QEMU": qemu}, stdout=subprocess.PIPE)
    return time.perf_counter() - start, done.stdout


def main(data: Path) -> None:
    if os.geteuid() != 0:
        print("skipped: the probes need root")
        return
    boot(QEMU)
    bare, probed, reports = [], [], []
    for _ in range(PAIRS):  # in turns, so that a drift of the machine touches both alike
        bare.append(boot(QEMU)[0])
        seconds, output = boot(shlex.join([str(WHYWAIT), "tlb", "--json", "--", QEMU]))
        probed.append(seconds)
        reports.append(json.loads(output))
    ours, peer = statistics.median(probed), statistics.median(bare)
    show("x86 Linux boot under whywait tlb / bare", ours / peer, "times", 1.10,
         f"{ours:.2f} s against {peer:.2f} s ({min(bare):.2f} to {max(bare):.2f})")
    show("  events lost in all of those boots", sum(r["lost"] for r in reports), "events", 0,
         f"of {sum(r['flushes'] for r in reports)} flushes")
    show("  the probes' cost", statistics.median(r["probe_cost_ns"] for r in reports) / 1000,
         "us/flush")
