"""The recorder in the lab VM, on Linux 6.1: one boot records every scenario of lab/recorder, and
each must meet the truth that was measured during it. That needs no root."""
import collections
import json
import os
import shutil
import subprocess
import warnings
import urllib.parse
from pathlib import Path

import pytest

from record_support import MS, causes, check_mixed_waits, folded, threads, weight
from site_support import check_locks, check_wait_sites, parts
from support import ROOT, WHYWAIT, run, run_json, truth
from vm_support import root_causes

pytestmark = [
    pytest.mark.system,
    pytest.mark.skipif(os.uname().machine != "x86_64" or not shutil.which("qemu-system-x86_64"),
                       reason="the lab VM needs an x86-64 machine with QEMU"),
]
RECORD = [ROOT / "lab" / "recorder" / "record", WHYWAIT]


def record_nested_vm_again(folder):
    """QEMU's emulation of nested virtualization now and then crashes the lab's kernel."""
    warnings.warn("the lab VM crashed under its nested guest, which is recorded again")
    subprocess.run([*RECORD, folder / "again", "vm"], check=True)
    for path in (folder / "again").glob("disk-*"):
        shutil.copy(path, folder)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """WHYWAIT_LAB_RESULTS names the folder of an earlier boot, for work on the analyses."""
    if "WHYWAIT_LAB_RESULTS" in os.environ:
        return Path(os.environ["WHYWAIT_LAB_RESULTS"])
    folder = tmp_path_factory.mktemp("lab")
    boot = subprocess.run([*RECORD, folder], stderr=subprocess.PIPE, text=True, errors="replace")
    if "the VM stopped before" in boot.stderr and (folder / "sites.ww").exists():
        record_nested_vm_again(folder)
    else:
        assert boot.returncode == 0, boot.stderr
    return folder


def thread(rows, tid):
    [row] = [row for row in rows if row["tid"] == tid]
    return row


def test_lock_behind_disk_blames_the_disk(lab):
    path = lab / "lock-behind-disk.ww"
    measured = truth(path.name, lab)
    [disk] = [cause for cause in run_json("report", path, "--strict")["causes"]
              if (cause["kind"], cause["name"]) == ("disk", "vda (254:0)")]
    assert disk["chain"][-1] == "holder"
    assert 30 * 20 * MS < disk["ns"] < measured["holder.read_wait"]
    assert thread(threads(path), measured["holder.tid"])["iowait_ns"] >= disk["ns"]
    assert run_json("info", path)["io"]["read_bytes"] == 30 * 4096


def test_pipeline_blames_filter(lab):
    path = lab / "pipeline.ww"
    computing = {name: ns for (kind, name), ns in causes(path).items() if kind == "cpu"}
    assert max(computing, key=computing.get) == "filter"
    # When the host stalls the emulator, another stage is the bottleneck for a while.
    measured = truth(path.name, lab)
    ran = thread(threads(path), measured["filter.tid"])["running_ns"]
    assert ran == pytest.approx(measured["filter.running"], rel=0.1)
    assert 0.7 * ran < computing["filter"] <= ran


def test_dwarf_stacks_split_sleeping_from_computing(lab):
    path = lab / "sleep-compute.ww"
    measured = truth(path.name, lab)
    assert 600 * MS <= weight(folded(path, "--off"), "main", "nap") <= measured["nap.wall"]
    assert weight(folded(path, "--on"), "main", "compute") == pytest.approx(measured["compute.cpu"],
                                                                            rel=0.25)


@pytest.mark.parametrize("name", ["mixed-waits.ww", "summary.ww"])
def test_short_waits_are_sampled_at_a_kprobe(lab, name):
    path = lab / name
    assert "sampled at finish_task_switch" in run("info", path).out
    # An emulated switch takes 100 us, which the kernel and the trace share out differently.
    check_mixed_waits(path, truth(name, lab), tolerance=0.15)


def test_a_system_wide_recording_misses_nothing(lab):
    info = run_json("info", lab / "everything.ww", "--strict")
    assert info["quality"]["missed_switches"] == 0 and "skipped_hooks" not in info["facts"]
    assert (info["io"]["read_bytes"], info["io"]["write_bytes"]) == (8 << 20, 4 << 20)
    assert weight(folded(lab / "everything.ww", "--off"), "kthreadd", "ret_from_fork") > 0


@pytest.mark.parametrize("hog", ["hog-100", "hog-150", "hog-200"])
def test_times_agree_with_schedstat(lab, hog):
    path = lab / "everything.ww"
    measured = truth("runqueue.ww", lab)
    until = measured[f"{hog}.schedstat_at"] - run_json("info", path)["start_ns"]
    row = thread(threads(path, "--to", f"{until}ns"), measured[f"{hog}.tid"])
    assert row["running_ns"] == pytest.approx(measured[f"{hog}.running"], rel=0.1)
    # A wait can fall between the kernel's reading and the clock's.
    extra_waits = row["switch_ins"] - measured[f"{hog}.switch_ins"]
    assert extra_waits in (0, 1, 2)
    assert extra_waits or row["runnable_ns"] + row["preempted_ns"] == pytest.approx(
        measured[f"{hog}.runnable"], rel=0.1)


def test_names_and_lifetimes(lab):
    measured = truth("names.ww", lab)
    rows = threads(lab / "everything.ww", "--sort", "start")
    for who in (key.removesuffix(".tid") for key in measured if key.endswith(".tid")):
        if who.startswith("thread"):
            name = urllib.parse.unquote(str(measured[f"{who}.name"]))
            if name and "\N{REPLACEMENT CHARACTER}" not in name:
                assert thread(rows, measured[f"{who}.tid"])["name"] == name
    [execer] = [row for row in rows if "non-leader" in row["names"]]
    assert (execer["name"], execer["tid"]) == ("after-exec", measured["exec_after.tid"])
    assert execer["unknown_ns"] == 0
    assert thread(rows, measured["chain1.tid"])["names"][1:] == ["step-one", "renamed", "step two"]
    lives = [row["name"] for row in rows if row["tid"] == measured["life1.tid"]]
    assert lives[-3:] == ["life1", "life2", "life2"]


def test_a_cgroup_takes_in_its_residents_and_those_who_join(lab):
    measured = truth("cgroup.ww", lab)
    rows = threads(lab / "cgroup.ww")
    assert thread(rows, measured["resident.pid"])["cgroup"] == "/chosen/inner"
    joiner = thread(rows, measured["main.tid"])
    assert joiner["cgroup"] == "/chosen" and joiner["iowait_ns"] > 6 * 2 * MS
    assert [row["name"] for row in rows].count("sleep") == 1


@pytest.mark.parametrize("scenario", ["disk-timer", "disk-ipi"])
def test_a_vms_wait_is_blamed_on_its_disk(lab, scenario):
    row = (lab / f"{scenario}.rows").read_text().split()
    _, device, _, vcpu, latency_ms, reads, waited, _ = row
    blamed = {name: seconds for name, seconds
              in root_causes(lab / f"{scenario}.dat", "--vm", vcpu).items() if name[0] != "<"}
    assert max(blamed, key=blamed.get) == device
    # The guest's own measure of its wait also holds what the emulator takes to run a request.
    assert blamed[device] < 1.02 * float(waited)
    # On a busy machine, part of it goes to whoever kept the vCPU from its CPU meanwhile.
    assert sum(blamed.values()) > 0.95 * int(reads) * int(latency_ms) / 1000


def test_the_boot_unit_records_a_slow_service(lab):
    pid = truth("boot.ww", lab)["slow.pid"]
    service = thread(threads(lab / "boot.ww", "--strict"), pid)
    assert service["cgroup"] == "/system.slice/slow.service"
    assert causes(lab / "boot.ww", "--focus", pid)["timer", "sleep"] >= 999 * MS


def test_the_kernel_command_line_traces_from_pid_1_on(lab):
    [line] = [line for line in (ROOT / "docs" / "slow-boot.md").read_text().splitlines()
              if line.startswith("trace_buf_size")]
    assert line in (lab / "cmdline").read_text()
    init = thread(threads(lab / "boot.txt"), 1)
    assert init["names"][-1] == "systemd" and "init" in init["names"]
    assert run_json("report", lab / "boot.txt", "--focus", 1)["causes"]


def test_each_limit_is_named_with_its_cgroup(lab):
    found = collections.Counter()
    for part in parts(lab / "limits.ww", "limit"):
        found[part["call"], part["resource"]["name"]] += part["ns"]
    assert set(found) == {("cpu.max", "/quota"), ("memory.high", "/memory-high"),
                          ("io.max", "/io-max")}
    assert found["cpu.max", "/quota"] > 400 * MS  # 150 ms of work, at 20 ms in each 100
    assert found["io.max", "/io-max"] > 300 * MS  # 6 reads, at 5 a second


def test_what_was_waited_on_is_named(lab):
    check_wait_sites(lab / "sites.ww", json.loads((lab / "sites.json").read_text()))
    check_locks(lab / "sites.ww")
