"""The probes on a stand-in for QEMU: kinds of build, orders of events, and how a session ends."""
import json
import re
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from support import WHYWAIT, needs_root, run, run_json
from tlb_support import build_mock, counts, faults, tell

pytestmark = [pytest.mark.system, needs_root]


@pytest.fixture(scope="module")
def mock(tmp_path_factory):
    return build_mock(tmp_path_factory.mktemp("mock"), "-O2")


@contextmanager
def started(*command):
    """The stand-in ends with its input, and whywait with it."""
    with subprocess.Popen(list(map(str, command)), text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        yield process


def measure(program, cpus, *actions, options=()):
    script = "".join(f"{action}\n" for action in actions)
    return json.loads(run("tlb", "--json", *options, "--", program, cpus, input=script).stdout)


def move_symbols_to_debug_file(program):
    debug = program.with_name("qemu.debug")
    subprocess.run(["objcopy", "--only-keep-debug", program, debug], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program], check=True)


@pytest.mark.parametrize("compiler, flags, points", [
    ("gcc", "-O2", "symbols"),
    ("gcc", "-O0", "symbols"),
    ("gcc", "-O2 -g", "symbols"),
    ("gcc", "-O2 -s -rdynamic", "scan"),
    ("gcc", "-O2 -s -rdynamic -fno-pie -no-pie -fcf-protection", "scan"),
    ("clang", "-O2 -s -rdynamic", "scan"),
])
def test_each_kind_of_build_gives_the_same_counts(tmp_path, compiler, flags, points):
    program = build_mock(tmp_path, *flags.split(), compiler=compiler)
    if "-g" in flags.split():
        move_symbols_to_debug_file(program)
    report = measure(program, 2, "async 0 4", "start 0 1", "reset 1 1", "self 0 5", "async 1 7",
                     "unrelated 1 9", "broadcast 1 2", "self 1 1", "drain 0 1", "drain 1 1")
    assert [counts(cpu) for cpu in report["cpus"]] == [(15, 0, 0, 6), (3, 7, 6, 0)]
    assert [counts(cpu["startup"]) for cpu in report["cpus"]] == [(0, 4, 0, 0), (1, 0, 0, 0)]
    assert faults(report) == (0, 0, 0) and report["probe_points"] == points


def test_hundreds_of_vcpus(mock):
    drains = [f"drain {cpu} 1" for cpu in range(300)]
    report = measure(mock, 300, "start 0 1", "broadcast 299 1", *drains)
    assert [counts(cpu) for cpu in report["cpus"]] == [(0, 0, 0, 3)] * 299 + [(0, 0, 3, 0)]


def test_every_queued_request_is_timed(mock):
    with started(WHYWAIT, "tlb", "--json", "--histogram", "--", mock) as whywait:
        tell(whywait, "start 0 1")
        moments = []
        for action in "async 0 1", "async 0 2", "drain 0 1":
            before = time.monotonic_ns()
            tell(whywait, action)
            moments.append((before, time.monotonic_ns()))
            time.sleep(0.1)
        tell(whywait, "async 0 5")
        report = json.loads(whywait.communicate()[0])
    first, later, drain = moments
    waits = report["cpus"][0]["async"]
    assert waits["count"] == sum(bucket["count"] for bucket in waits["histogram"]) == 3
    assert drain[0] - first[1] <= waits["max_ns"] <= drain[1] - first[0]
    assert 0.99 * (drain[0] - later[1]) <= waits["p50_ns"] <= 1.01 * (drain[1] - later[0])
    assert faults(report) == (0, 5, 0)


def test_times_that_are_the_probes_own_are_marked(mock):
    """The stand-in's work takes nanoseconds."""
    report = measure(mock, 1, "start 0 1", "self 0 2000")
    assert "p50_ns" in report["cpus"][0]["work"]["probe_dominated"]
    text = run("tlb", "--", mock, input="start 0 1\nself 0 2000\n").out
    assert re.search(r"0  work +6000 +\S+ \w+ +~\S+ [nu]s", text)
    assert re.search(r"The probes cost \S+ [nu]s a flush", text)


def test_lost_events_are_counted(mock):
    with started(WHYWAIT, "tlb", "--json", "--", mock) as whywait:
        tell(whywait, "start 0 1", "async 0 1")
        whywait.send_signal(signal.SIGSTOP)
        tell(whywait, "self 0 100000", "drain 0 1")
        whywait.send_signal(signal.SIGCONT)
        whywait.send_signal(signal.SIGUSR1)
        whywait.stdout.readline()
        tell(whywait, "async 0 1", "drain 0 1")
        output, errors = whywait.communicate()
    report = json.loads(output)
    assert report["lost"] > 0 and report["flushes"] + report["lost"] == 300_002
    assert report["pending"] == 0, "the request whose work was lost must not wait for ever"
    assert "events were lost" in errors


def test_sigusr1_reports_and_goes_on(mock):
    with started(WHYWAIT, "tlb", "--json", "--", mock) as whywait:
        tell(whywait, "start 0 1", "self 0 1")
        whywait.send_signal(signal.SIGUSR1)
        assert json.loads(whywait.stdout.readline())["flushes"] == 3
        tell(whywait, "self 0 1")
        assert json.loads(whywait.communicate()[0])["flushes"] == 6


def test_json_has_standard_output_to_itself_and_the_status_is_qemus(mock):
    result = run("tlb", "--json", "--", mock, 8, input="self 0 1\nexit 7 1\n", status=7)
    assert json.loads(result.out)["flushes"] == 3 and "a stand-in" in result.err
    assert "a stand-in" in run("tlb", "--", mock).out


def test_qemu_outlives_the_duration(mock):
    with started(WHYWAIT, "tlb", "--json", "-d", "100ms", "--", mock) as whywait:
        assert whywait.wait(60) == 0
        tell(whywait, "self 0 1")
        assert json.loads(whywait.communicate()[0])["elapsed_ns"] >= 100_000_000


def program_text(pid):
    with open(f"/proc/{pid}/maps") as maps, open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        span = next(line.split()[0] for line in maps if "r-xp" in line and "qemu" in line)
        start, end = (int(address, 16) for address in span.split("-"))
        memory.seek(start)
        return memory.read(end - start)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_probe_is_left_however_whywait_ends(mock, ending):
    with started(mock) as qemu, started(mock) as bystander:
        tell(qemu, "async 0 2")
        tell(bystander, "start 0 1")
        untouched = program_text(qemu.pid)
        with started(WHYWAIT, "tlb", "--json", "--interval", "20ms", "-p", qemu.pid) as whywait:
            whywait.stdout.readline()
            assert program_text(qemu.pid) != untouched == program_text(bystander.pid)
            tell(bystander, "self 0 50")
            tell(qemu, "drain 0 1", "self 0 1")
            print("unrelated 0 20000", file=qemu.stdin, flush=True)  # busy in the probes
            whywait.send_signal(ending)
            output = whywait.stdout.read()
        assert program_text(qemu.pid) == untouched
        qemu.communicate("drain 0 1\nself 0 1\n")
    assert qemu.returncode == 0
    if ending != signal.SIGKILL:
        report = json.loads(output.splitlines()[-1])
        assert whywait.returncode == 0 and counts(report["cpus"][0]) == (3, 0, 0, 0)
        assert faults(report) == (2, 0, 0), "two were requested before the probes were there"


def test_a_qemu_whose_file_was_replaced(mock, tmp_path):
    program = shutil.copy(mock, tmp_path)
    with started(program) as qemu:
        tell(qemu, "start 0 1")
        shutil.move(shutil.copy(shutil.which("true"), tmp_path), program)
        with started(WHYWAIT, "tlb", "--json", "--interval", "20ms", "-p", qemu.pid) as whywait:
            whywait.stdout.readline()
            qemu.communicate("self 0 2\n")
            assert json.loads(whywait.stdout.readlines()[-1])["flushes"] == 6


def test_in_a_container_flushes_belong_to_the_threads_that_it_sees(mock, tmp_path):
    recording = tmp_path / "flushes"
    subprocess.run(["unshare", "--pid", "--fork", "--mount-proc", WHYWAIT, "record", "--tlb", "-o",
                    recording, "--", mock], input=b"self 0 100\n", capture_output=True, check=True)
    assert run_json("tlb", recording)["flushes"] == 300
    threads = run_json("threads", recording)["threads"]
    assert [thread["tid"] for thread in threads if thread["pid"] == 2] == [2]


def test_missing_privileges_are_named(mock):
    done = subprocess.run(["setpriv", "--bounding-set=-all", "--inh-caps=-all", WHYWAIT,
                           "tlb", "--", mock],
                          capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 1 and "sudo" in done.stderr
    assert done.stdout == "", "QEMU must not have started"


def test_a_recording_tells_of_lost_events_and_stretches_no_flush(mock, tmp_path):
    path = tmp_path / "lossy.ww"
    with started(WHYWAIT, "record", "--tlb", "-o", path, "--", mock) as whywait:
        tell(whywait, "start 0 1")
        whywait.send_signal(signal.SIGSTOP)
        tell(whywait, "self 0 100000")
        time.sleep(1)
        whywait.send_signal(signal.SIGCONT)
        time.sleep(0.5)
        whywait.communicate()
    report = run_json("tlb", path)
    quality = run_json("report", path)["quality"]
    assert quality["lost_tlb_hits"] == report["lost"] > 0 and not quality["complete"]
    assert max(map(int, re.findall(r'"max_ns": (\d+)', json.dumps(report)))) < 500_000_000
    assert "TLB probes" in run("timeline", path, "--strict", status=1).err
