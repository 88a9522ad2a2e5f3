"""`whywait tlb` where it needs no privileges: refusals, and reports from a recording."""
import os
import re
import subprocess

import pytest

from support import DATA, run, run_json
from tlb_support import assert_exact, build_mock, expectations

RECORDING = DATA / "tlb" / "arm-2cpu.ww"  # made by lab/tlb/record


@pytest.mark.parametrize("flags, reason", [
    ("-O2 -s", "no symbol for async_run_on_cpu"),
    ("-O2 -DINLINE_PAGE_WORKER", "tlb_flush_page_by_mmuidx does not lead to exactly one worker"),
    ("-O2 -s -rdynamic -DINLINE_PAGE_WORKER", "tlb_flush_page_by_mmuidx does not lead"),
])
def test_an_uncertain_binary_is_refused_before_it_runs(tmp_path, flags, reason):
    result = run("tlb", "--", build_mock(tmp_path, *flags.split()), status=1)
    assert reason in result.err and "qemu-system-x86-dbgsym" in result.err
    assert result.out == ""


def test_what_is_not_qemu_is_refused(tmp_path):
    script = tmp_path / "script"
    script.write_text("#!/bin/sh\necho ran\n")
    script.chmod(0o755)
    for arguments in ("--", "echo", "ran"), ("--", script), ("-p", os.getpid()):
        result = run("tlb", *arguments, status=1)
        assert "is not QEMU" in result.err and result.out == ""


def test_a_process_that_has_ended():
    with subprocess.Popen(["true"]) as process:
        pass
    assert "No such process" in run("tlb", "-p", process.pid, status=1).err


@pytest.mark.parametrize("arguments, message", [
    ("-enable-kvm", "whywait report"),
    ("--accel kvm,kernel-irqchip=on", "under KVM"),
    ("-M q35,accel=kvm", "under KVM"),
    ("-daemonize", "-p PID"),
    ("-M accel=kvm:tcg -drive file=kvm.img", "is not QEMU"),
])
def test_qemus_arguments_are_checked_first(arguments, message):
    assert message in run("tlb", "--", "true", *arguments.split(), status=1).err


@pytest.mark.parametrize("arguments", [
    "", "--", "a b", "-p 0", "-p 1 -- qemu", "-p 1 -d soon", "-p 1 --interval 0", "-p 1 --from 1",
    "trace -d 1", "trace --classic --json"])
def test_wrong_usage(arguments):
    assert "--help" in run("tlb", *arguments.split(), status=2).err


@pytest.fixture(scope="module")
def asked():
    """For each vCPU of the recording: self, origin, remote and memory-map flushes."""
    return expectations(RECORDING.with_suffix(".txt").read_text())


def test_a_recording_has_the_counts_that_the_guest_asked_for(asked):
    assert_exact(run_json("tlb", RECORDING), asked)


def test_figures_and_histograms_agree():
    report = run_json("tlb", RECORDING, "--histogram")
    for cpu in report["cpus"]:
        for kind in "synced", "synced_origin", "synced_remote", "work":
            series, buckets = cpu[kind], cpu[kind]["histogram"]
            assert 0 < series["p50_ns"] <= series["p99_ns"] <= series["max_ns"]
            assert sum(bucket["count"] for bucket in buckets) == series["count"]
            assert buckets[-1]["from_ns"] <= series["max_ns"] < buckets[-1]["to_ns"]
            assert set(series["probe_dominated"]) == {
                name for name in ("avg_ns", "p50_ns", "p99_ns", "max_ns")
                if series[name] < 2 * report["probe_cost_ns"]}
        assert cpu["synced"]["max_ns"] == max(cpu["synced_origin"]["max_ns"],
                                              cpu["synced_remote"]["max_ns"])
        assert cpu["startup"]["synced"]["avg_ns"] is None


def test_classic_lines():
    heading, *lines = run("tlb", RECORDING, "--classic").out.splitlines()
    assert heading == "tlbflush report:"
    assert lines == [
        f"cpu {cpu['cpu']} {cpu[kind]['count']} {kind} events: "
        f"avg time {cpu[kind]['avg_ns']}, max {cpu[kind]['max_ns']}"
        for cpu in run_json("tlb", RECORDING)["cpus"]
        for kind in ("self", "async", "synced", "work") if cpu[kind]["count"]]


def test_the_table_has_units_and_keeps_start_up_apart(asked):
    startup, running = run("tlb", RECORDING, "--histogram").out.split("While the guest ran")
    assert "Start-up" in startup and "synced" not in startup
    assert re.search(rf"1  synced \(origin\) +{asked[1][1]}( +~?[\d.]+ [num]?s){{4}}\n", running)
    assert "vCPU 1, synced (remote)" in running and "#" * 40 in running
    assert "Unmatched flushes: 0. Pending requests: 0. Lost events: 0." in running


def test_a_window_takes_its_part():
    whole = run_json("tlb", RECORDING)
    middle = f"{whole['elapsed_ns'] * 3 // 4}ns"
    parts = [run_json("tlb", RECORDING, edge, middle)["flushes"] for edge in ("--to", "--from")]
    assert sum(parts) == whole["flushes"] and all(parts)


def test_a_trace_without_flushes_says_how_to_record_them():
    assert "record --tlb" in run("tlb", DATA / "vm" / "disk-timer.dat", status=1).err
