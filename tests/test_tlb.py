"""`whywait tlb` where it needs no privileges: refusals, and reports from a recording."""
import os
import subprocess

import pytest

from support import run
from tlb_support import build_mock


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
