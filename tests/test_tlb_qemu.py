"""`whywait tlb` on the real QEMU, against what the guest asks for and what QEMU itself counts."""
import ctypes
import json
import os
import re
import subprocess
import time
from contextlib import contextmanager

import pytest

from support import WHYWAIT, needs_root, run, run_json
from tlb_support import LAB, Monitor, assert_exact, faults, run_guest, wait_for

pytestmark = [pytest.mark.system, needs_root]
needs_kvm = pytest.mark.skipif(not os.access("/dev/kvm", os.W_OK), reason="no /dev/kvm")

X86 = os.environ.get("WHYWAIT_QEMU_X86", "qemu-system-x86_64")
FEW = dict(LOCAL_ALL=3, LOCAL_PAGE=0, LOCAL_RANGE=11, BCAST_ALL=0, BCAST_PAGE=5, BCAST_RANGE=1,
           REMAPS=2)


@pytest.mark.parametrize("thread", ["multi", "single"])
@pytest.mark.parametrize("cpus, settings", [(4, {}), (1, {}), (2, dict(LOCAL_PAGE=5000)), (8, FEW)])
def test_counts_are_exact(cpus, settings, thread):
    output, expected = run_guest("tlb --json", CPUS=cpus, THREAD=thread, **settings)
    assert len(expected) == cpus
    assert_exact(json.loads(output), expected)


def test_a_recording_gives_the_same_counts(tmp_path):
    _, expected = run_guest(f"record --tlb -o {tmp_path / 'flushes'}", CPUS=3)
    report = run_json("tlb", tmp_path / "flushes")
    assert_exact(report, expected)
    assert report["probe_cost_ns"] > 0


def test_a_linux_boot_agrees_with_info_jit(tmp_path):
    monitor = Monitor(tmp_path)
    with subprocess.Popen([LAB / "boot-linux.sh", "-no-shutdown", *monitor.arguments],
                          env={**os.environ, "QEMU": f"{WHYWAIT} tlb --json -- {X86}"},
                          stdout=subprocess.PIPE) as boot:
        monitor.accept()
        wait_for(lambda: monitor.execute("query-status")["status"] == "shutdown", 240)
        jit = dict(re.findall(r"TLB (\w+) flushes +(\d+)", monitor.human("info jit")))
        monitor.execute("quit")
        report = json.load(boot.stdout)
    # A "full" flush found every MMU mode dirty, and is counted once, not once a mode.
    left = report["whole_flush_modes"] - int(jit["partial"]) - int(jit["elided"])
    assert int(jit["full"]) <= left <= 16 * int(jit["full"])
    assert report["flushes"] > 10_000 and faults(report) == (0, 0, 0)
    assert all(cpu["synced"]["count"] == 0 for cpu in report["cpus"])


@contextmanager
def stopped_qemu(folder, *arguments):
    monitor = Monitor(folder)
    with subprocess.Popen([*X86.split(), "-S", "-nodefaults", "-display", "none", *arguments,
                           *monitor.arguments]) as qemu:
        try:
            monitor.accept()
            yield qemu, monitor
        finally:
            qemu.kill()


@contextmanager
def held(tid):
    """Stops one thread alone, as only ptrace can."""
    seize, interrupt, detach, any_thread = 0x4206, 0x4207, 17, 0x40000000
    ptrace = ctypes.CDLL(None).ptrace
    ptrace.argtypes = [ctypes.c_long] * 4
    assert ptrace(seize, tid, 0, 0) == 0 and ptrace(interrupt, tid, 0, 0) == 0
    os.waitpid(tid, any_thread)
    try:
        yield
    finally:
        ptrace(detach, tid, 0, 0)


def is_asleep(tid):
    with open(f"/proc/{tid}/stat") as stat:
        return stat.read().rpartition(")")[2].split()[0] == "S"


def test_a_held_vcpu_shows_that_wait(tmp_path):
    with stopped_qemu(tmp_path, "-accel", "tcg,thread=multi", "-smp", "20") as (qemu, monitor):
        threads = [cpu["thread-id"] for cpu in monitor.execute("query-cpus-fast")]
        with subprocess.Popen([WHYWAIT, "tlb", "--json", "--interval", "50ms", "-p", str(qemu.pid)],
                              stdout=subprocess.PIPE) as whywait:
            try:
                reports = map(json.loads, whywait.stdout)
                next(reports)
                wait_for(lambda: all(map(is_asleep, threads)))  # so that it holds no lock
                with held(threads[17]):
                    before = time.monotonic_ns()
                    monitor.human("o /w 0xcf8 0x80000058")  # the chipset's PAM registers
                    monitor.human("o /b 0xcfd 0x30")  # RAM in place of the BIOS: a new memory map
                    requested = time.monotonic_ns()
                    time.sleep(0.4)
                    released = time.monotonic_ns()
                report = next(r for r in reports if len(r["cpus"]) == 20 and not r["pending"])
                after = time.monotonic_ns()
            finally:
                whywait.terminate()
                whywait.communicate()
    waits = report["cpus"][17]["async"]
    assert released - requested <= waits["avg_ns"] <= waits["max_ns"] <= after - before
    assert waits["probe_dominated"] == [] and faults(report) == (0, 0, 0)
    assert min(cpu["async"]["max_ns"] for cpu in report["cpus"]) < released - requested
    assert whywait.returncode == 0


@needs_kvm
def test_a_qemu_under_kvm_is_refused(tmp_path):
    with stopped_qemu(tmp_path, "-accel", "kvm") as (qemu, monitor):
        message = run("tlb", "-p", qemu.pid, status=1).err
        assert "under KVM" in message and "whywait report" in message
        assert monitor.execute("query-status")["status"] == "prelaunch"


@needs_kvm
def test_so_is_one_that_turns_out_to_choose_kvm():
    with subprocess.Popen([WHYWAIT, "tlb", "--", *X86.split(), "-M", "accel=kvm:tcg", "-S",
                           "-nodefaults", "-display", "none", "-monitor", "stdio"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as whywait:
        try:
            whywait.wait(60)
        finally:
            output, errors = whywait.communicate("info kvm\nquit\n")
    assert whywait.returncode == 1 and "under KVM" in errors and "QEMU runs on" in errors
    assert "kvm support: enabled" in output
