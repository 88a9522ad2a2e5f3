"""`run` and `record` on this machine's kernel. They record only commands that they start."""
import json
import os
import resource
import shutil
import signal
import subprocess
import time
from datetime import datetime
from pathlib import Path

import pytest

from record_support import (MS, causes, check_mixed_waits, folded, started, threads, wait_until,
                            weight)
from support import ROOT, WHYWAIT, needs_root, run, run_json

pytestmark = [pytest.mark.system, needs_root]
FRAME_POINTERS = ("-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer")
ONE_CPU = ("taskset", "-c", str(max(os.sched_getaffinity(0))))


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    for name, source, options in [
            ("mixed-waits", "recorder/src/mixed-waits.c", FRAME_POINTERS),
            ("loopback", "recorder/src/loopback.c", FRAME_POINTERS),
            ("sleep-compute", "process/src/sleep-compute.c", FRAME_POINTERS),
            ("no-pointers", "process/src/sleep-compute.c", ["-fomit-frame-pointer"])]:
        subprocess.run(["gcc", "-O1", "-pthread", *options, "-o", folder / name,
                        ROOT / "lab" / source], check=True)
    return folder


@pytest.fixture
def path(tmp_path):
    return tmp_path / "test.ww"


def measured(output):
    """The rows that a workload printed: quantity -> value."""
    return {line.split("\t")[0]: int(line.split("\t")[1]) for line in output.splitlines()}


def is_asleep_in(pid, function):
    return function in Path(f"/proc/{pid}/wchan").read_text()


def test_run_blames_timers_for_sleeps():
    report = json.loads(run("run", "--json", "--", "sh", "-c", "echo hi; sleep 0.3; sleep 0.2").out)
    first = report["causes"][0]
    assert (report["focus"]["name"], first["kind"], first["name"]) == ("sh", "timer", "sleep")
    assert first["ns"] == pytest.approx(500 * MS, rel=0.05)


def test_run_passes_on_the_status_and_leaves_only_what_was_asked_for(tmp_path):
    done = run("run", "--timeline", "page.html", "sh", "-c", "echo $0; exit 7", "-a", status=7,
               cwd=tmp_path, env={**os.environ, "TMPDIR": str(tmp_path)})
    assert done.out.startswith("-a\n") and "sh took" in done.out
    assert os.listdir(tmp_path) == ["page.html"]


def test_the_file_describes_the_session(path):
    before = int(time.time())
    run("record", "-o", path, "--", "sh", "-c", "kill $$", status=128 + signal.SIGTERM)
    info = run_json("info", path, "--strict")
    assert (info["format"], info["command"]) == ("whywait", "sh -c 'kill $$'")
    assert (info["host"], info["kernel"]) == (os.uname().nodename, os.uname().release)
    assert before <= datetime.fromisoformat(info["started"]).timestamp() < time.time()


def test_a_kernel_that_can_gets_the_faster_programs(path):
    """Were its verifier to refuse them, the slower ones would hide that."""
    run("record", "-o", path, "true")
    with open("/sys/kernel/btf/vmlinux", "rb") as types:
        can = b"\0bpf_rdonly_cast\0" in types.read()
    assert (run_json("info", path)["facts"]["kernel_reads"] == "direct") == can


@pytest.mark.parametrize("options", [[], ["--summary"], ["--unwind", "dwarf"]], ids=str)
def test_a_fast_thread_keeps_its_long_waits_and_its_weights(programs, path, options):
    done = run("record", "-o", path, *options, *ONE_CPU, programs / "mixed-waits", 6000)
    check_mixed_waits(path, measured(done.out))
    assert ("--summary" in options) == ("--summary" in run("threads", path, status=None).err)


def test_a_waker_has_its_stack(programs, path):
    run("record", "-o", path, *ONE_CPU, programs / "mixed-waits", 2000)
    stacks = folded(path, "--state", "sleep", "--wakers", "--focus", "asker")
    assert weight(stacks, "ask", "eventfd_write") > 0.9 * weight(stacks, "ask") > 0


def test_dwarf_unwinds_without_frame_pointers_after_the_program_is_deleted(programs, path):
    copy = shutil.copy(programs / "no-pointers", path.parent)
    done = run("record", "-o", path, "--unwind", "dwarf", copy, 2, 100, 200, "libc")
    os.unlink(copy)
    truth = measured(done.out)
    off, on = folded(path, "--off"), folded(path, "--on")
    assert weight(off, "main", "nap") == pytest.approx(truth["nap.wall"], rel=0.05)
    assert weight(on, "main", "compute") == pytest.approx(truth["compute.cpu"], rel=0.2)


def test_a_process_that_is_already_asleep_has_its_state_and_stack(programs, path):
    with started(programs / "no-pointers", 1, 60_000, 0, "libc") as sleeper:
        wait_until(lambda: is_asleep_in(sleeper.pid, "nanosleep"))
        run("record", "-o", path, "-p", sleeper.pid, "-d", "0.3")
    [row] = [row for row in threads(path) if row["tid"] == sleeper.pid]
    assert row["sleep_ns"] == row["end_ns"] - row["start_ns"] >= 300 * MS
    assert weight(folded(path, "--off"), "main", "nap", "hrtimer_nanosleep") == row["sleep_ns"]


def test_a_process_brings_the_children_that_it_already_has(programs, path):
    with started("sh", "-c", f"{programs}/sleep-compute 1 60000 0 & echo $!; wait",
                 stdout=subprocess.PIPE) as parent:
        child = int(parent.stdout.readline())
        wait_until(lambda: is_asleep_in(child, "nanosleep"))
        run("record", "-o", path, "-p", parent.pid, "-d", "0.2")
    assert weight(folded(path, "--off"), "sleep-compute", "nap") >= 200 * MS


def test_recording_a_process_ends_with_it(path):
    with started("cat", stdin=subprocess.PIPE) as target:
        with started(WHYWAIT, "record", "-o", path, "-p", target.pid) as recorder:
            assert "recording" in recorder.stderr.readline()
            target.stdin.close()
            assert recorder.wait(60) == 0
    assert "cat" in [row["name"] for row in threads(path, "--strict")]


def test_a_server_outside_the_scope_is_followed_through_loopback(programs, path):
    port = path.parent / "port"
    with started(programs / "loopback", "server", port, stdout=subprocess.PIPE) as server:
        wait_until(lambda: port.exists() and port.read_text())
        run("record", "-o", path, programs / "loopback", "client", port)
        truth = measured(server.stdout.read())
    # All but, at worst, the first answer, which brings the server into the recording. The clock of
    # CPU time leaves out interrupts and stolen time, which the time on a CPU includes.
    assert 0.97 * (truth["answers.cpu"] - truth["first.cpu"]) < causes(path)["cpu", "server"]
    assert causes(path)["cpu", "server"] < 1.03 * (truth["answers.wall"] - truth["answers.queued"])


def test_whoever_takes_the_cpu_is_followed(programs, path):
    shutil.copy("/bin/sh", path.parent / "hog")
    with started(*ONE_CPU, path.parent / "hog", "-c", "while :; do :; done"):
        run("record", "-o", path, *ONE_CPU, programs / "sleep-compute", 1, 0, 300)
    found = causes(path)
    assert found["runqueue", "hog"] > 100 * MS and found["runqueue", "<idle>"] < 50 * MS


def test_symbols_are_found_in_a_container(programs, path):
    hidden = path.parent / "hidden"
    hidden.mkdir()
    run("record", "-o", path, "unshare", "--mount", "--pid", "--fork", "sh", "-ec",
        f"mount -t tmpfs t {hidden}; cp {programs}/sleep-compute {hidden}; "
        f"{hidden}/sleep-compute 1 1000 0")
    assert weight(folded(path, "--off"), "main", "nap") >= 1000 * MS


def test_in_a_pid_namespace_tids_are_its_own(programs, path):
    done = subprocess.run(["unshare", "--pid", "--fork", "--mount-proc", WHYWAIT, "record", "-o",
                           path, programs / "sleep-compute", "1", "300", "0"],
                          capture_output=True, text=True, check=True)
    tid = measured(done.stdout)["main.tid"]
    assert tid < 10 and causes(path, "--focus", tid)["timer", "sleep-compute"] >= 299 * MS
    assert weight(folded(path, "--off"), "main", "nap") >= 299 * MS


def test_a_recording_can_be_piped():
    recording = run("record", "-o", "-", "echo", "hello").stdout
    assert run_json("report", "-", "--strict", input=recording)["focus"]["name"] == "echo"


# With room for few stacks, the recorder has to start a new table of them at every turn.
@pytest.mark.parametrize("options", [[], ["--max-stacks", 1]], ids=str)
def test_the_flight_recorder_keeps_the_end_with_names_and_stacks(programs, path, options):
    script = f"{programs}/sleep-compute 1 60000 0 & while :; do sleep 0.05; done"
    with started(WHYWAIT, "record", "-o", path, "--last", "1s", *options,
                 "sh", "-c", script) as recorder:
        assert f"kill -USR1 {recorder.pid}" in recorder.stderr.readline()
        began = time.monotonic_ns()
        time.sleep(2.5)
        assert not path.exists()
        recorder.send_signal(signal.SIGUSR1)
        assert "saved the last" in recorder.stderr.readline()
        first = run_json("info", path, "--strict")
        assert 1000 * MS <= first["duration_ns"] < time.monotonic_ns() - began - 500 * MS
        assert weight(folded(path, "--off"), "sleep-compute", "nap") == first["duration_ns"]
        recorder.terminate()
        assert recorder.wait(60) == 128 + signal.SIGTERM
    last = run_json("info", path, "--strict")
    assert last["start_ns"] + last["duration_ns"] > first["start_ns"] + first["duration_ns"]


def test_ctrl_c_finishes_the_file(path):
    with started(WHYWAIT, "record", "-o", path, "sleep", 60) as recorder:
        wait_until(path.exists)
        os.killpg(recorder.pid, signal.SIGINT)
        assert recorder.wait(60) == 128 + signal.SIGINT
    assert "sleep" in [row["name"] for row in threads(path, "--strict")]


def loaded_programs(pid):
    return {line.split()[1] for info in Path(f"/proc/{pid}/fdinfo").iterdir()
            for line in info.read_text().splitlines() if line.startswith("prog_id:")}


def test_after_kill_9_the_file_opens_and_nothing_stays_loaded(path):
    with started(WHYWAIT, "record", "-o", path, "sleep", 60) as recorder:
        wait_until(path.exists)
        time.sleep(2.5)
        ours = loaded_programs(recorder.pid)
        recorder.kill()
        recorder.wait()
        bpftool = shutil.which("bpftool", path=os.environ["PATH"] + ":/usr/sbin")
        wait_until(lambda: not ours & {str(program["id"]) for program in json.loads(
            subprocess.check_output([bpftool, "--json", "prog"]))})
    info = run_json("info", path)
    assert ours and info["quality"]["truncated"] and info["duration_ns"] > 1500 * MS


def test_a_full_disk_keeps_what_was_written_and_lets_the_command_finish(path):
    limit = 50_000
    script = f"until [ $(stat -c %s {path}) = {limit} ]; do sleep 0.01; done; sleep 0.2; echo done"
    done = run("record", "-o", path, "sh", "-c", script, status=1,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "cannot write" in done.err and done.out == "done\n"
    info = run_json("info", path)
    assert info["quality"]["truncated"] and info["events"]["sched_switch"] > 100


def test_drops_are_recorded(programs, path):
    # With the recorder stopped, its buffer must fill.
    script = f"kill -STOP $PPID; {programs / 'mixed-waits'} 2000; kill -CONT $PPID"
    done = run("record", "-o", path, "--buffer", 1, *ONE_CPU, "sh", "-c", script)
    lost = run_json("info", path)["quality"]["lost_events"]
    assert lost > 0 and f"{lost} events were lost" in done.err
    run("threads", path, "--strict", status=1)


@pytest.mark.parametrize("options", [["--max-threads", 1], ["--summary", "--max-stacks", 1]],
                         ids=str)
def test_a_full_map_is_reported_then_and_later(path, options):
    advice = f"a larger {options[-2]}"
    assert advice in run("record", "-o", path, *options, "sh", "-c", "sleep 0.1; sleep 0.1").err
    assert advice in run("info", path, "--strict", status=1).err


@pytest.mark.parametrize("wrapper, command, reason", [
    (["setpriv", "--bounding-set=-sys_admin,-bpf"], ["true"], "CAP_BPF"),
    (["unshare", "--mount", "sh", "-c", 'mount -t tmpfs t /sys/kernel/btf && exec "$@"', "sh"],
     ["true"], "CONFIG_DEBUG_INFO_BTF"),
    ([], ["no-such-command"], "command not found"),
    ([], ["-p", "4194304"], "no process"),
    ([], ["--cgroup", "/no/such"], "cgroup"),
], ids=["privileges", "btf", "command", "pid", "cgroup"])
def test_a_failure_to_start_is_explained_and_spares_the_old_file(path, wrapper, command, reason):
    path.write_text("precious")
    done = subprocess.run([*wrapper, WHYWAIT, "record", "-o", path, *command], capture_output=True,
                          text=True)
    assert done.returncode == 1 and reason in done.stderr
    assert not wrapper or ("perf record" in done.stderr and "trace-cmd record" in done.stderr)
    assert path.read_text() == "precious" and os.listdir(path.parent) == [path.name]
