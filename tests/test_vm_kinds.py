"""Guests that wait for other things than a plain disk: the verdict and its saving, against what was
planted and measured."""
import functools
import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import SHARED, needs_shared, read_tsv, run, run_json
from vm_support import KINDS, measured, text_of, without

REFERENCE_KINDS = SHARED / "traces" / "vm-kinds"
MARGIN = 0.15  # of the run's length

DEVICE = "waiting for the device thread "
HOST_DISK = "host disk"
NETWORK = "was waiting for the network:"
PAGE_FAULTS = "page faults on guest memory"
OWN_VCPUS = ["another of its own vCPUs", "if they spin"]
UNANSWERED = ["never answered", "worker", HOST_DISK]

# What the verdict must say, by the name of a scenario or of one of its files.
WORDS = {
    "asleep": ["own idleness, which is nobody's fault"],
    "write-back": ["own idleness", "would save nothing"],
    "net-vhost": [NETWORK],
    "net-jitter": [NETWORK],
    "net-peer": [NETWORK, "peer, which was sleeping"],
    "net-vhost-peer": [NETWORK, "peer, which was sleeping"],
    "nbd": [DEVICE + "IO io", "the network, for 127.0.0.1:10809"],
    "iops-limit": [DEVICE + "IO io", "rate limit"],
    "io-uring": [DEVICE + "IO io", HOST_DISK + " medium"],
    "no-ioeventfd": [DEVICE + "worker", HOST_DISK + " shared"],
    "guest-disk": [DEVICE + "IO io", HOST_DISK + " slow"],
    "guest-neighbour": ["held by hog"],
    "guest-neighbour-brief": ["held by hog"],
    "file-memory": [PAGE_FAULTS, "30 times", HOST_DISK + " memory"],
    "swap": [PAGE_FAULTS, "60 times", "from swap"],
    "cpu-limit": ["cpu.max of /vm"],
    "shared-cpu": OWN_VCPUS,
    "paused": ["paused: its VMM"],
    "frozen": ["was frozen with its cgroup"],
    "sigstop": ["stopped by a signal."],
    "stuck-paused": ["(100%) was paused: its VMM"],
    "stuck-disk": [*UNANSWERED, "/dev/dm-0"],
    "io-max": [DEVICE + "IO io", "rate limit"],
    "starved-device": [DEVICE + "IO io", "a CPU held by burner"],
    "net-shaped": ["web took", "either waiting for the network or idle"],
    "nbd-stall": [DEVICE + "IO io", "once for 3.", "qemu-storage-da, which was stopped"],
    "disk-stall": [DEVICE + "IO io", "once for 3.", HOST_DISK],
    "write-back-trace-cmd": ["own idleness", "would save nothing"],
    "nbd-trace-cmd": [DEVICE + "IO io", "waiting for the network."],
    "arm64-disk": [DEVICE + "IO io", HOST_DISK],
    "arm64-main-loop": [DEVICE + "qemu-system-aar", HOST_DISK],
}
MISSES = {
    "net-shaped": "nothing of 3.5 s: evenly spaced replies look like an idle server's clients",
    "nbd-stall": "5.4 s of 3.3 s: an instant device also saves the 400 ordinary reads",
    "disk-stall": "4.9 s of 3.4 s: an instant device also saves the 400 ordinary reads",
    "shared-cpu": "2.7 s of 4.7 s: the rest is spinning, which only the range allows for",
    "guest-neighbour-brief": "1.04 s of 0.82 s: the recording also holds the work's start-up",
}
REFERENCE_WORDS = {
    "crosvm-disk": [DEVICE + "virtio_blk", HOST_DISK],
    "kvmtool-disk": [DEVICE + "virtio-blk-io", HOST_DISK],
    "virtiofs": [DEVICE + "vring_worker", HOST_DISK],
    "nbd-disk": [DEVICE + "IO io", "waiting for the network."],
    "nbd-disk.dat.zst": [DEVICE + "IO io", "the network or a disk"],  # it has no softirq events
    "iops-limit": [DEVICE + "IO io", "rate limit"],
    "net-vhost-rtt": [NETWORK],
    "net-user-peer": [NETWORK, "slowpeer, which was sleeping"],
    "async-pf": [PAGE_FAULTS, HOST_DISK],
    "swap": [PAGE_FAULTS, "from swap", HOST_DISK + " swp"],
    "swap.dat.zst": ["probably " + PAGE_FAULTS, HOST_DISK],
    "cpumax": ["CPU quota"],
    "idle-wb": ["own idleness", "would save nothing"],
    "idle-wb.dat.zst": ["either", "idle during write-back", "(nothing to"],
    "lhp": OWN_VCPUS,
    "paused": ["paused: its VMM"],
    "stuck-paused": ["(100%) was paused: its VMM"],
    "stuck-disk": UNANSWERED,
    "stuck-disk.dat.zst": ["either idle or stuck", "would tell"],
    "host-guest": [DEVICE + "IO io", HOST_DISK],
    "perfetto-pair": [DEVICE + "virtio-blk-io", HOST_DISK],
}
REFERENCE_MISSES = {
    "lhp": "3.3 s of 4.9 s: the rest is spinning, which only the range allows for",
    "paused": "3.1 s of 4.2 s: the pause lasted 3 s, and the emulated guest lost 1 s after it",
    "async-pf.dat.zst": "4.08 s of 4.80 s: the emulated vCPU also runs for 15 ms before each fault",
    "idle-wb.dat.zst": "2.1 s of nothing: without block events, writes look like reads",
}


@dataclass
class Case:
    path: Path
    words: list
    miss: str
    run_length: float
    saving: float

    def __str__(self):
        return f"{self.path.parent.name}/{self.path.name}"


def cases_of(folder, name, words, misses, *figures):
    suffixes = ("ww", "dat", "dat.zst", "txt.zst", "pftrace.zst", "systrace.zst")
    paths = [path for suffix in suffixes if (path := folder / f"{name}.{suffix}").exists()]
    assert paths, name
    return [Case(path, words.get(path.name, words[name]),
                 misses.get(path.name, misses.get(name)), *figures) for path in paths]


def own_cases():
    for name in WORDS:
        truth = measured(name)
        yield from cases_of(KINDS, name, WORDS, MISSES, truth["elapsed_s"], truth["saving_s"])


def reference_cases():
    for row in read_tsv(REFERENCE_KINDS / "truth.tsv") if REFERENCE_KINDS.is_dir() else []:
        slow, fixed = float(row["slow_s"]), float(row["fixed_s"])
        yield from cases_of(REFERENCE_KINDS, row["case"], REFERENCE_WORDS, REFERENCE_MISSES,
                            slow, slow - fixed)


def predicted(report):
    """The verdict's saving in seconds: least, likeliest and most."""
    elapsed, remedy = report["focus"]["elapsed_ns"], report["remedy"]
    if not remedy:
        return 0, 0, 0
    return tuple((elapsed - remedy[key]) / 1e9 for key in ("high_ns", "elapsed_ns", "low_ns"))


@functools.cache
def reports_of(path):
    """A recording has idle seconds around the run, which trace-cmd's file of the same run lacks.
    The answer must hold with them and without."""
    whole, twin = run_json("report", path), path.with_suffix(".dat.zst")
    if path.suffix != ".ww" or not twin.exists() or path.name.startswith("stuck"):
        return [whole]
    work = reports_of(twin)[0]["focus"]
    start = work["start_ns"] - whole["focus"]["start_ns"]
    return [whole, run_json("report", path, f"--from={start}ns",
                            f"--to={start + work['elapsed_ns']}ns")]


def marks_of(case):
    return [pytest.mark.xfail(reason=case.miss, strict=True)] if case.miss else []


CASES = [*own_cases(), *reference_cases()]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_verdict_names_what_was_planted(case):
    for report in reports_of(case.path):
        assert all(word in report["verdict"] for word in case.words), report["verdict"]
        assert len(report["verdict"]) <= 400
        assert sum(cause["ns"] for cause in report["causes"]) == report["focus"]["elapsed_ns"]


# A recording of a stuck VM is shorter than the trouble, so nothing was measured to compare with.
@pytest.mark.parametrize("case", [pytest.param(case, marks=marks_of(case)) for case in CASES
                                  if not case.path.name.startswith("stuck")], ids=str)
def test_the_saving_is_the_measured_one(case):
    for report in reports_of(case.path):
        assert predicted(report)[1] == pytest.approx(case.saving, abs=MARGIN * case.run_length)


@pytest.mark.parametrize("case", [case for case in CASES if case.miss and case.path.name.startswith(
    ("lhp", "shared-cpu", "idle-wb"))], ids=str)
def test_where_the_trace_cannot_tell_the_range_holds_the_truth(case):
    least, _, most = predicted(reports_of(case.path)[0])
    assert least - 0.001 <= max(case.saving, 0) <= most


@needs_shared
def test_no_reference_case_is_left_out():
    assert len({case.path.name.split(".")[0] for case in reference_cases()}) == 17


@needs_shared
@pytest.mark.skipif(not shutil.which("trace-cmd"), reason="needs trace-cmd")
@pytest.mark.parametrize("name, dropped, words", [
    ("net-vhost-rtt", "none", NETWORK), ("net-vhost-rtt", "kvm|hrtimer", NETWORK),
    ("paused", "kvm|hrtimer", "either idle or stuck"),
    ("stuck-disk", "kvm|hrtimer", "either idle or stuck")])
def test_text_without_irq_flags_does_not_make_a_waiting_guest_idle(name, dropped, words, tmp_path):
    (tmp_path / "trace.dat").write_bytes(text_of(REFERENCE_KINDS / f"{name}.dat.zst"))
    text = subprocess.run(["trace-cmd", "report"], cwd=tmp_path, check=True,
                          capture_output=True).stdout
    assert words in run_json("report", "-", input=without(dropped, text))["verdict"]


def test_a_disk_under_a_millisecond():
    """Half of the 600 reads went to a disk that takes no time."""
    report = run_json("report", KINDS / "disk-700us.ww", "--what-if", "disk=0")
    truth = measured("disk-700us")
    device = report["vms"][0]["devices"][0]
    assert device["count"] == 600 and device["p50_ns"] < 2e6
    saving = (report["focus"]["elapsed_ns"] - report["what_if"]["elapsed_ns"]) / 1e9
    assert saving == pytest.approx(truth["saving_s"], abs=MARGIN * truth["elapsed_s"])


def test_a_pause_is_one_wait_for_each_vcpu():
    first = reports_of(KINDS / "stuck-paused.ww")[0]["causes"][0]
    assert sum(part["count"] for part in first["parts"]) == 2


def test_a_vm_that_halts_is_not_held_up():
    for name in ("asleep", "iops-limit", "nbd", "net-vhost"):
        causes = reports_of(KINDS / f"{name}.ww")[0]["causes"]
        assert "<held up in the host>" not in [cause["name"] for cause in causes]


def exit_counts(path):
    document = json.loads(run("vcpu", "-i", path, "--exits", "-t").stdout)
    return {found[1]: metric["summary"]["value"] for name, metric in document.items()
            if (found := re.fullmatch(r"exit_(.+)_count", name))}


def test_exit_counts_are_perfs():
    rows = re.findall(r"^ +(\w+) +(\d+) +[\d.]+%", (KINDS / "exits.perf-kvm.txt").read_text(), re.M)
    assert len(rows) > 5
    assert exit_counts(KINDS / "exits.ww") == {reason: int(count) for reason, count in rows}


def test_a_pause_within_a_halts_exit_is_no_idleness():
    """The VM was paused for all but the run."""
    report = reports_of(KINDS / "exits.ww")[0]
    assert report["causes"][0]["name"] == "<paused>"
    assert (report["focus"]["elapsed_ns"] - report["causes"][0]["ns"]) / 1e9 == pytest.approx(
        measured("exits")["elapsed_s"], abs=0.1)


@pytest.mark.parametrize("suffix", ["dat", "txt.zst"])
def test_arm64s_exits_are_named_by_their_class(suffix):
    text = text_of(KINDS / "arm64-main-loop.txt.zst")
    counts = exit_counts(KINDS / f"arm64-main-loop.{suffix}")
    assert counts["DABT_LOW"] == text.count(b"(DABT_LOW)")
    assert counts["WFx"] == text.count(b"(WFx)") - 1  # the last has no entry after it


@pytest.mark.parametrize("name", ["net-peer", "net-vhost-peer", "frozen", "paused", "swap", "nbd"])
def test_a_quarter_second_of_the_trouble_is_not_idleness(name):
    report = run_json("report", KINDS / f"{name}.ww", "--from=2s", "--to=2.25s", "--focus=web")
    assert report["causes"][0]["name"] != "<guest idle>"
