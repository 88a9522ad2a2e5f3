"""The servers of lab/servers: what `whywait requests` says, beside what their clients measured."""
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SERVERS = Path(__file__).resolve().parents[1] / "servers"
sys.path.append(str(SERVERS))
import scenarios  # noqa: E402

INTRODUCTION = """\
## Servers

Each server of `lab/servers/scenarios.py` has a planted tail, and is recorded from outside while its
client times every request. A row passes if the count is within 2% of the client's, the maximum
within 10%, and the verdict names the planted cause. The rules were developed on these scenarios.
The client runs at real-time priority, so that its own waits for a CPU are not taken for latency.

A maximum falls short where a packet waits before it reaches the socket. In one run of `redis-scan`
in the lab VM, on a busy host, it was 1.04 s against 1.77 s: the request had waited 0.73 s for
`ksoftirqd`. The lab VM needs a core to itself: with less, the emulator's own stalls outlast the
planted ones, and three of four scenarios failed in one such run. `node-timer` is unknown if its
event loop is too busy to sleep, since [only its timeouts](slow-server.md#limits) show its timers.
On one emulated CPU, the workers of `node-pool` wait for it for longer than they compute.
"""
HEADING = """\
| Scenario | Count | The client's | Maximum, ms | The client's | Passes |
|---|--:|--:|--:|--:|---|"""


def table(whywait: Path, folder: Path) -> str:
    rows = [HEADING]
    for name in scenarios.SCENARIOS:
        if not (folder / f"{name}.json").exists():
            continue
        truth = json.loads((folder / f"{name}.json").read_text())
        result = json.loads(subprocess.run([whywait, "requests", "--json", folder / f"{name}.ww"],
                                           check=True, capture_output=True).stdout)
        ours = scenarios.measured_endpoint(result, truth)
        faults = scenarios.faults(name, result, truth)
        rows.append(f"| {name} | {ours['count']} | {truth['count']} | {ours['max_ns'] / 1e6:.1f} | "
                    f"{truth['max_ns'] / 1e6:.1f} | {'no: ' + faults[0] if faults else 'yes'} |")
    return "\n".join(rows) + "\n"


def page(whywait: Path, here: Path, in_vm: Path) -> str:
    release = ".".join(os.uname().release.split(".")[:2])
    return "\n".join([INTRODUCTION, f"On a two-core virtual machine with Linux {release}:\n",
                      table(whywait, here), "In the lab VM, on Linux 6.1 and one CPU:\n",
                      table(whywait, in_vm)])


def section(whywait: Path) -> str:
    with tempfile.TemporaryDirectory() as here, tempfile.TemporaryDirectory() as in_vm:
        for arguments in ([whywait, here], ["--vm", whywait, in_vm]):
            subprocess.run([SERVERS / "record", *arguments], check=True, stdout=sys.stderr)
        return page(whywait, Path(here), Path(in_vm))
