"""The recorder lets go of what it no longer needs, and never at the price of a wrong name."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from record_support import MS, build_program, folded, started, wait_until, weight
from support import WHYWAIT, needs_root, run, run_json

pytestmark = [pytest.mark.system, needs_root]


@pytest.fixture(scope="module")
def stress(tmp_path_factory):
    return build_program("stress", tmp_path_factory.mktemp("programs"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "test.ww"


def megabytes(pid, field):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").open())
    return int(status[field].split()[0]) * 1024 / 1e6


def deleted_files(pid):
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return [line for line in lines if line.endswith("(deleted)") and "/pytest" in line]


def recorded_shell(path, *options):
    return started(WHYWAIT, "record", "-o", path, *options, "sh", stdin=subprocess.PIPE,
                   stdout=subprocess.PIPE, cwd=path.parent)


def execute(shell, script):
    print(script, "; echo done", file=shell.stdin, flush=True)
    assert shell.stdout.readline() == "done\n"


def test_binaries_that_come_and_go_are_closed(stress, path):
    with recorded_shell(path, "--last", "1m") as recorder:
        execute(recorder, f"for i in $(seq 200); do cp {stress} bin$i; ./bin$i naps 1; done")
        wait_until(lambda: Path(f"/proc/{recorder.pid}/maps").read_text().count("/bin1") < 50)
        execute(recorder, "./bin1 naps 300; rm bin*")
        wait_until(lambda: not deleted_files(recorder.pid))
        assert megabytes(recorder.pid, "VmHWM") < 128
        recorder.communicate()
    assert weight(folded(path, "--off"), "bin1", "main", "nap") > 300 * MS


def test_so_is_a_deleted_library_that_a_process_has_unloaded(path):
    library = path.parent / "plugin.so"
    subprocess.run(["gcc", "-shared", "-xc", "-o", library, "-"], input=b"void f(void) {}",
                   check=True)
    script = (f"import ctypes, _ctypes; plugin = ctypes.CDLL('{library}'); input(); "
              "_ctypes.dlclose(plugin._handle); input()")
    with started(WHYWAIT, "record", "-o", path, "/usr/bin/python3", "-c", script,
                 stdin=subprocess.PIPE) as recorder:
        wait_until(lambda: str(library) in Path(f"/proc/{recorder.pid}/maps").read_text())
        library.unlink()
        assert deleted_files(recorder.pid)
        print(file=recorder.stdin, flush=True)
        wait_until(lambda: not deleted_files(recorder.pid))


def test_renames_take_no_lasting_memory(stress, path):
    with recorded_shell(path, "--last", "100ms", "--buffer", 1024) as recorder:
        execute(recorder, f"{stress} renames 200000")
        before = megabytes(recorder.pid, "RssAnon")
        execute(recorder, f"{stress} renames 600000")
        assert megabytes(recorder.pid, "RssAnon") < before + 12


def test_endless_mappings_cost_no_names_and_no_warning(stress, path):
    done = run("record", "-o", path, stress, "mappings", 70_000)
    assert "too many" not in done.err
    stacks = folded(path, "--state", "sleep")
    assert weight(stacks, "main", "nap") > 0.9 * weight(stacks, "stress") > 0


def test_a_peer_has_its_name_however_many_came_before(stress, path):
    run("record", "-o", path, "--last", "100ms", "--unwind", "none", "sh", "-c",
        f"{stress} peers 4500; sleep 2; {stress} peers 20")
    if run_json("info", path)["facts"]["request_marks"] != "yes":
        pytest.skip("this kernel cannot mark requests")
    report = run("requests", path, "--json").out
    assert '"127.0.' in report and "(other)" not in report


# With room for few stacks, the recorder replaces its tables at every turn.
@pytest.mark.parametrize("options", [["--max-stacks", 1], ["--max-stacks", 1, "--private"],
                                     ["--max-stacks", 8, "--summary"]], ids=str)
def test_names_outlast_the_tables_that_held_them(stress, path, options):
    copy = shutil.copy(stress, path.parent / "gone")
    run("record", "-o", path, *options, "sh", "-c",
        f"{copy} naps 1000 & sleep 0.3; rm {copy}; /bin/true; sleep 0.3; wait",
        env={**os.environ, "MALLOC_PERTURB_": "165"})
    stacks = folded(path, "--state", "sleep")
    assert weight(stacks, "gone", "main", "nap") > 0.95 * weight(stacks, "gone") > 0


def test_the_clock_starts_at_the_command_whatever_the_recorder_is_called(path):
    renamed = shutil.copy(WHYWAIT, path.parent / "renamed")
    subprocess.run([renamed, "record", "-o", path, "true"], check=True)
    report = run_json("report", path)
    assert not [cause for cause in report["causes"] if cause["kind"] in ("unknown", "thread")]
    [row] = [row for row in run_json("threads", path)["threads"] if row["name"] == "true"]
    assert row["sleep_ns"] == row["unknown_ns"] == 0
