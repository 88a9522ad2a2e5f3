"""Frames of Python, Java, Go and JIT compilers. The truth is what each runtime says of itself."""
import contextlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from record_support import MS, folded, weight
from runtime_support import (INSTALLED, PROGRAMS, PY_SPY, case, java, python, source_stacks)
from support import needs_root, run

pytestmark = [pytest.mark.system, needs_root]
PYTHONS = [python(version) for version in ("debian", "3.9", "3.10", "3.12", "3.13", "3.14", "3.15",
                                           "freethreading-3.14")]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "test.ww"


def record(path, *command, options=(), **keywords):
    return run("record", "-o", path, *options, "--", *command, **keywords)


def in_order(stack, *frames):
    rest = iter(stack)
    return all(any(re.fullmatch(frame, name) for name in rest) for frame in frames)


@pytest.mark.parametrize("interpreter", PYTHONS)
def test_python_stacks_are_those_that_python_sees(interpreter, path):
    output = record(path, interpreter, PROGRAMS / "stacks.py").out
    callers = {stack[:-1] for stack in source_stacks(path, ".py", "--off")
               if stack and stack[-1][0] == "nap"}
    assert callers == {tuple((name, os.path.basename(file), line) for name, file, line in stack)
                       for stack in map(json.loads, output.splitlines())}
    assert len(callers) == 14

    stacks = folded(path, "--off")
    assert any(in_order(stack, "__libc_start_main.*", "<module>", "sort_in_c", ".*qsort.*",
                        "compare", "nap", "do_syscall_64|el0_svc") for stack in stacks)
    assert not any("_PyEval_EvalFrameDefault" in stack for stack in stacks if "nap" in stack)
    deep = max(stacks, key=lambda stack: stack.count("too_deep"))
    assert deep[1:3] == ("[truncated]", "too_deep") and deep.count("too_deep") >= 399
    assert weight(folded(path, "--off", "--wakers"), "take", "give") > 50 * MS


@pytest.mark.skipif(not PY_SPY.exists(), reason="py-spy is not installed: see lab/runtimes/install")
@pytest.mark.parametrize("interpreter", [python("debian"), python("3.9"), python("3.13")])
def test_python_shares_agree_with_py_spy(interpreter, path, tmp_path):
    # With this priority py-spy keeps its pace on a busy machine. It counts time, not CPU time.
    record(path, "nice", "-n", "-19", PY_SPY, "record", "--nonblocking", "--rate=1000",
           "--format=raw", "--function", "--output", tmp_path / "spy", "--", interpreter,
           PROGRAMS / "shares.py", 1.5, options=["-F", 999], status=None)
    lines = [line.rpartition(" ") for line in (tmp_path / "spy").read_text().splitlines()]
    theirs = {tuple(frame.split()[0] for frame in stack.split(";") if frame): int(count)
              for stack, _, count in lines}
    ours = folded(path)
    for name in "parse", "layout", "paint":
        assert weight(ours, name, "spin") / weight(ours, "spin") == pytest.approx(
            weight(theirs, name, "spin") / weight(theirs, "spin"), abs=0.05)


@pytest.mark.parametrize("interpreter", [python("3.12")])
def test_perfs_trampolines_do_not_double_python_frames(interpreter, path):
    script = ("import os, time\nprint(f'/tmp/perf-{os.getpid()}.map')\n"
              "def nap(): time.sleep(0.2)\ndef outer(): nap()\nouter()")
    with map_removed(record(path, interpreter, "-Xperf", "-Sc", script).out):
        stacks = folded(path, "--off")
    assert any("<module>;outer;nap" in ";".join(stack) for stack in stacks)


def test_a_python_that_ends_at_once_is_named(path):
    record(path, "/usr/bin/python3", "-Sc", "import time\ndef brief(): time.sleep(0.005)\nbrief()")
    assert weight(folded(path, "--off"), "<module>", "brief") >= 5 * MS


@pytest.mark.parametrize("option", ["--summary", "--unwind=fp", "--private", "--max-stacks=1"])
def test_python_frames_with_other_options(option, path):
    script = ("import time\n"
              "def brief(): time.sleep(0.001)\n"
              "def longer(): time.sleep(0.004)\n"
              "for _ in range(100): brief(); longer()")
    record(path, "/usr/bin/python3", "-Sc", script, options=[option])
    stacks = folded(path, "--off", "--state=sleep")
    assert weight(stacks, "brief") > 90 * MS and weight(stacks, "longer") > 360 * MS


def test_a_python_that_sleeps_already_is_named(path):
    script = ("import sys, threading\n"
              "def forever(): threading.Event().wait()\n"
              "threading.Thread(target=forever, daemon=True).start()\n"
              "def listen(): print(flush=True); sys.stdin.read()\n"
              "listen()")
    with subprocess.Popen(["/usr/bin/python3", "-c", script], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        run("record", "-o", path, "-p", process.pid, "-d", "0.3")
    stacks = folded(path, "--off")
    assert weight(stacks, "listen") > 200 * MS and weight(stacks, "forever") > 200 * MS


def test_a_python_server_is_named_in_its_first_wait(path):
    script = ("import sys, time\n"
              "def handle(): time.sleep(0.2)\n"
              "print(flush=True); sys.stdin.readline(); handle(); print(flush=True)")
    with subprocess.Popen(["/usr/bin/python3", "-c", script], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as server:
        server.stdout.readline()
        record(path, "sh", "-c", "sleep 0.3; echo >/dev/fd/$0; head -1 /dev/fd/$1",
               *(ends := [server.stdin.fileno(), server.stdout.fileno()]), pass_fds=ends)
    assert weight(folded(path, "--off", "--focus", server.pid), "handle") > 190 * MS


@pytest.mark.parametrize("interpreter", [python("3.8")])
def test_an_unknown_python_has_native_frames_and_a_warning(interpreter, path):
    result = record(path, interpreter, "-c", "import time\ndef nap(): time.sleep(0.5)\nnap()")
    assert "older than Python 3.9" in result.err
    stacks = folded(path, "--off")
    assert weight(stacks, "nap") == 0 and weight(stacks, "_PyEval_EvalFrameDefault") > 400 * MS


@pytest.mark.parametrize("javac", [java(17), java(21), java(25)])
def test_java_stacks_are_those_that_java_sees(javac, path, tmp_path_factory):
    classes = tmp_path_factory.getbasetemp() / "classes"
    if not classes.exists():
        subprocess.run([javac, "--release", "17", "-d", classes, PROGRAMS / "Stacks.java"],
                       check=True)
    launcher = javac.resolve().with_name("java")
    output = record(path, launcher, "-Xbatch", "-cp", classes, "Stacks").out
    rows = [line.split() for line in output.splitlines()]
    naps = {}
    for stack, ns in source_stacks(path, "Stacks.java", "--off").items():
        if stack and stack[-1][0] == "Stacks.nap":
            callers = tuple(f"{name}:{line}" for name, _, line in stack[:-1])
            naps[callers] = naps.get(callers, 0) + ns
    printed = [tuple(row[1:]) for row in rows if row[0] == "stack"]
    assert set(naps) == set(printed)
    assert all(naps[stack] >= printed.count(stack) * 19 * MS for stack in printed)

    ours = folded(path, "--on")
    theirs = {row[1]: int(row[2]) for row in rows if row[0] == "cpu"}
    whole = sum(weight(ours, name) for name in theirs)
    for name, ns in theirs.items():
        assert weight(ours, "JavaMain", "Stacks.main", name) / whole == pytest.approx(
            ns / sum(theirs.values()), abs=0.05)


@pytest.mark.parametrize("go", [case("Debian's Go", ("/usr/bin", "go")),
                                case("the newest Go", (INSTALLED, "go-nocgo/bin/go"))])
def test_stripped_go_stacks_are_those_that_go_sees(go, path, tmp_path):
    subprocess.run([go, "build", "-ldflags=-s -w", "-o", tmp_path / "app", PROGRAMS / "stacks.go"],
                   env={**os.environ, "CGO_ENABLED": "0", "GOTOOLCHAIN": "local"}, check=True)
    result = record(path, tmp_path / "app")
    printed = [(name, int(line)) for name, line in map(str.split, result.out.splitlines())][::-1]
    stack, _ = max(((stack, ns) for stack, ns in source_stacks(path, (".go", ".s"), "--off").items()
                    if any(frame[0] == "syscall.Nanosleep" for frame in stack)),
                   key=lambda item: item[1])
    assert [(name, line) for name, _, line in stack[:len(printed)]] == printed
    assert stack[len(printed)][0] == "main.nap" and f"{tmp_path}/app" not in result.err
    assert {stack[1] for stack in folded(path, "--off") if "runtime.sysmon" in stack} == {
        "runtime.mstart"}
    stacks = folded(path, "--on")
    assert weight(stacks, "main.(*Cache).Fill", "main.leaf") == weight(stacks, "main.leaf") > 0
    assert weight(stacks, "main.main", "crypto/sha512.Sum512") > 10 * weight(stacks, "[truncated]")


@pytest.fixture(scope="module")
def jit(tmp_path_factory):
    program = tmp_path_factory.mktemp("jit") / "jit"
    subprocess.run(["gcc", "-O1", "-fno-omit-frame-pointer", "-o", program, PROGRAMS / "jit.c"],
                   check=True)
    return program


@contextlib.contextmanager
def map_removed(output):
    try:
        yield
    finally:
        Path(output.splitlines()[0]).unlink(missing_ok=True)


@pytest.mark.parametrize("mode", ["reuse", "fork", "late"])
def test_a_perf_map_names_generated_code(jit, mode, path):
    result = record(path, jit, mode)
    with map_removed(result.out):
        stacks = folded(path, "--on")
    assert weight(stacks, "main", "jitted_loop") > 0.8 * sum(stacks.values())
    assert "no names" not in run("flame", "--folded", path).err


def test_a_perf_map_is_found_in_a_container(jit, path):
    with open(jit, "rb") as program:  # which the container's own /tmp will hide
        record(path, "unshare", "--mount", "--pid", "--fork", "sh", "-c",
               "mount -t tmpfs tmpfs /tmp && exec /dev/fd/$0 late", program.fileno(),
               pass_fds=[program.fileno()])
    stacks = folded(path, "--on")
    assert weight(stacks, "jitted_loop") > 0.7 * sum(stacks.values())


def test_a_link_is_no_perf_map(jit, path, tmp_path):
    result = record(path, jit, "link", tmp_path / "elsewhere")
    with map_removed(result.out):
        assert weight(folded(path, "--on"), "jitted_loop") == 0
    assert "is not a readable file of the process's own user" in run("flame", path).err


@pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")
@pytest.mark.parametrize("prefix", [(), ("unshare", "--pid", "--fork")], ids=["host", "namespace"])
def test_a_perf_map_beside_perfs_trace(jit, prefix, tmp_path):
    trace = tmp_path / "perf.data"
    output = subprocess.run(["perf", "record", "-qNg", "-e", "cpu-clock", "-o", trace, *prefix, jit,
                             "reuse"], check=True, capture_output=True, text=True).stdout
    with map_removed(output):
        result = run("flame", "--folded", trace)
    assert "stale" not in result.out
    assert "in a container" in result.err if prefix else "jitted_loop" in result.out


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_node_is_named_with_the_option_that_the_warning_gives(path, tmp_path):
    record(path, "node", PROGRAMS / "dedupe.js")
    options = re.search(r"run Node with (.*) to get one", run("flame", path).err)[1].split()
    assert "--perf-basic-prof" in run("report", path).out
    result = record(path, "sh", "-c", 'echo /tmp/perf-$$.map && exec node "$@"', "sh", *options,
                    PROGRAMS / "dedupe.js", cwd=tmp_path)
    with map_removed(result.out):
        stacks = source_stacks(path, "dedupe.js", "--on")
    in_script = sum(ns for stack, ns in stacks.items() if stack)
    assert weight(stacks, ("dedupe", "dedupe.js", 2)) > 0.7 * in_script > 0
