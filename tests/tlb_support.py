"""What the TLB tests share: the lab guest, the stand-in for QEMU, and QEMU's monitor."""
import json
import os
import re
import socket
import subprocess
import time

from support import ROOT, WHYWAIT

LAB = ROOT / "lab" / "tlb"
KINDS = ("self", "async", "synced_origin", "synced_remote")
EXPECTATION = re.compile(r"expect cpu \d+: self (\d+), synced as origin (\d+), "
                         r"synced as remote (\d+), memory-map (\d+)")


def counts(tally):
    return tuple(tally[kind]["count"] for kind in KINDS)


def faults(report):
    return report["unmatched"], report["pending"], report["lost"]


def assert_exact(report, expected):
    assert [cpu["cpu"] for cpu in report["cpus"]] == list(range(len(expected)))
    for cpu, (own, origin, remote, memory_map) in zip(report["cpus"], expected):
        # Whether a memory-map change is queued depends on QEMU's version, and on who made it.
        assert counts(cpu) in [(own, memory_map, origin, remote),
                               (own + memory_map, 0, origin, remote)]
        assert cpu["synced"]["count"] == origin + remote
        assert cpu["work"]["count"] == own + memory_map + origin + remote
        assert cpu["startup"]["work"]["count"] > 0
    assert faults(report) == (0, 0, 0)


def expectations(text):
    return [tuple(map(int, row)) for row in EXPECTATION.findall(text)]


def run_guest(whywait_arguments, **settings):
    """Runs the lab guest under whywait. Gives its output, and the counts that it asks for."""
    qemu = os.environ.get("WHYWAIT_QEMU_ARM", "qemu-system-aarch64")
    settings["QEMU"] = f"{WHYWAIT} {whywait_arguments} -- {qemu}"
    done = subprocess.run([LAB / "run.sh"], capture_output=True, text=True,
                          env={**os.environ, **{k: str(v) for k, v in settings.items()}})
    assert done.returncode == 0, done.stderr
    return done.stdout, expectations(done.stderr)


def build_mock(folder, *flags, compiler="gcc"):
    program = folder / "qemu-system-x86_64"
    subprocess.run([compiler, *flags, "-o", program, LAB / "mock-qemu.c"], check=True)
    return program


def tell(process, *actions):
    """Has the stand-in, or a whywait that runs it, do each action to its end."""
    for action in actions:
        print(action, file=process.stdin, flush=True)
        for line in process.stderr:
            if line == "done\n":
                break
        else:
            raise AssertionError("the stand-in has ended")


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


class Monitor:
    """QMP. QEMU connects to it, given `arguments`."""

    def __init__(self, folder):
        self.server = socket.socket(socket.AF_UNIX)
        self.server.bind(str(folder / "qmp"))
        self.server.listen()
        self.server.settimeout(60)
        self.arguments = ["-qmp", f"unix:{folder / 'qmp'}"]

    def accept(self):
        with self.server, self.server.accept()[0] as connection:
            self.stream = connection.makefile("rw")
        self.execute("qmp_capabilities")

    def execute(self, command, arguments=None):
        print(json.dumps({"execute": command, "arguments": arguments or {}}), file=self.stream,
              flush=True)
        for message in map(json.loads, self.stream):
            assert "error" not in message
            if "return" in message:
                return message["return"]

    def human(self, line):
        return self.execute("human-monitor-command", {"command-line": line})
