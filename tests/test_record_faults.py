"""The recorder where the kernel, or its own tables, let it down."""
import os
import subprocess

import pytest

from record_support import MS, build_program, causes, threads
from support import WHYWAIT, needs_root, run, run_json

pytestmark = [pytest.mark.system, needs_root]


@pytest.fixture(scope="module")
def stress(tmp_path_factory):
    return build_program("stress", tmp_path_factory.mktemp("programs"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "test.ww"


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_interrupts_within_softirqs_leave_no_false_cause(path):
    run("record", "-o", path, "chrt", "-f", 1, build_program("busy-producer", path.parent), 800)
    found = causes(path, "--focus", "consumer")
    false = sum(ns for (kind, _), ns in found.items() if kind in ("network", "timer", "interrupt"))
    assert false < 0.01 * found["cpu", "producer"]


def test_a_signal_on_the_way_back_from_an_interrupt_is_the_tasks_doing(path):
    run("record", "-o", path, "sh", "-c", 'sh -c "ulimit -t 1; while :; do :; done"; true')
    found = causes(path)
    assert found["cpu", "sh"] > 500 * MS and sum(
        ns for (kind, _), ns in found.items() if kind == "interrupt") < 100 * MS


def test_a_full_table_of_threads_fails_strict(stress, path):
    done = run("run", "--strict", "--max-threads", 100, "-o", path, stress, "threads", 500,
               status=1)
    assert "table of threads was full" in done.err
    quality = run_json("info", path)["quality"]
    assert quality["untracked_threads"] >= 400 and not quality["complete"]


def test_unknown_time_in_a_scoped_recording_is_counted(stress, path):
    run("record", "-o", path, stress, "naps", 300)
    [row] = [row for row in threads(path) if row["name"] == "stress"]
    assert row["unknown_ns"] == 0 or run_json("info", path)["quality"]["missed_switches"] > 0


def test_a_wait_for_the_disk_in_io_uring_is_io(path):
    with open(path.parent / "data", "wb") as data:
        data.write(os.urandom(1 << 20))
        os.fsync(data.fileno())
    reader = build_program("uring-reader", path.parent)
    if subprocess.run([reader, data.name]).returncode == 77:
        pytest.skip("needs io_uring and O_DIRECT")
    run("record", "-o", path, reader, data.name)
    on_disk = sum(ns for (kind, _), ns in causes(path).items() if kind == "disk")
    if not on_disk:
        pytest.skip("the file is on no disk")
    [row] = [row for row in threads(path) if row["name"] == "uring-reader"]
    assert row["iowait_ns"] >= on_disk / 2


def test_lockdown_is_named():
    script = ("mount -t tmpfs t /sys/kernel/security; echo 'none integrity [confidentiality]' "
              '>/sys/kernel/security/lockdown; exec "$0" run true')
    done = subprocess.run(["unshare", "--mount", "sh", "-ec", script, WHYWAIT], capture_output=True,
                          text=True)
    assert done.returncode == 1 and "lockdown=confidentiality" in done.stderr
