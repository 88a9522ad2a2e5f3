"""The stacks of recordings, through code without frame pointers. The program's source is the
truth: lab/recorder/src/stacks.c."""
import os
import platform
import re
import shutil
import subprocess

import pytest

from record_support import MS, folded, started, wait_until, weight
from support import ROOT, WHYWAIT, needs_root, run

pytestmark = [pytest.mark.system, needs_root]
SOURCE = ROOT / "lab/recorder/src/stacks.c"
NAPS = 30 * 5 * MS
CUT = "[truncated]"


def build(output, *options):
    subprocess.run(["gcc", "-O2", "-g", "-pthread", "-fomit-frame-pointer", "-o", output,
                    "-fno-stack-clash-protection", *options], check=True)
    return output


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("programs") / "stacks", SOURCE)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "test.ww"


def in_work(path, *options):
    """Of the waits and of the samples."""
    stacks = {stack: ns for stack, ns in folded(path, *options).items() if "work" in stack}
    assert weight(stacks, "inlined_nap") >= 0.95 * NAPS
    return stacks


def line_of(remark):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
                if remark in line)


@pytest.mark.parametrize("options", [[], ["--unwind", "dwarf"], ["--summary"]], ids=str)
def test_a_deep_stack_is_whole(program, path, options):
    done = run("record", "-o", path, *options, program, 900)
    assert "warning" not in done.err
    stacks = in_work(path)
    assert {stack[stack.index("main"):stack.index("work")] for stack in stacks} == {
        ("main", *["recurse"] * 900)}
    assert weight(stacks, "compute") > 0 or options == ["--summary"]


@pytest.mark.parametrize("shape, callers", [("buffer", {"main", "under_buffer"}),
                                            ("signal", {"main", "raise", "handler"})])
def test_an_odd_stack_is_whole(program, path, shape, callers):
    run("record", "-o", path, program, shape)
    assert all(callers <= set(stack) and stack[1] == "_start" for stack in in_work(path))


@pytest.mark.parametrize("shape", ["coroutine", "fiber"])
def test_a_coroutine_has_its_own_frames(program, path, shape):
    run("record", "-o", path, program, shape)
    assert {stack.index("work") for stack in in_work(path) if CUT not in stack} == {2}
    assert weight(in_work(path), CUT) == 0


MUSL = pytest.mark.skipif(not shutil.which("musl-gcc"), reason="musl-gcc is not installed")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64's code is followed")
@pytest.mark.parametrize("compiler, options", [
    ("gcc", ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]),
    pytest.param("musl-gcc", [], marks=MUSL), pytest.param("musl-gcc", ["-static"], marks=MUSL)],
    ids=["gcc", "musl", "static musl"])
def test_code_with_neither_rules_nor_frame_pointers_is_unwound(tmp_path, path, compiler, options):
    program = tmp_path / "stacks"
    subprocess.run([compiler, "-O2", "-pthread", "-fomit-frame-pointer", *options, "-o", program,
                    SOURCE], check=True)
    run("record", "-o", path, "sh", "-c", "$0 3; $0 buffer; $0 threads", program)
    stacks = folded(path, "--off", "--state=sleep")
    assert weight(stacks, "main", "recurse", "work", "usleep") >= 0.95 * NAPS
    assert max(stack.count("recurse") for stack in stacks) == 3
    assert weight(stacks, "main", "under_buffer", "work", "usleep") >= 0.95 * NAPS
    assert weight(stacks, "reader", "read") > 0 and weight(stacks, CUT) < 0.01 * weight(stacks)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is x86's")
def test_a_32_bit_program_has_its_frame_pointers_followed(tmp_path, path):
    source = tmp_path / "old.c"
    source.write_text('#define CALL(n, a) asm volatile("int $0x80" : : "a"(n), "b"(a), "c"(0))\n'
                      "int pause[] = {0, 50000000};"
                      "void nap(void) { CALL(162, pause); }"
                      "void outer(void) { nap(); }"
                      "void _start(void) { outer(); CALL(1, 0); }")
    subprocess.run(["gcc", "-m32", "-nostdlib", "-static", "-w", "-o", tmp_path / "old", source],
                   check=True)
    if subprocess.run("./old", cwd=tmp_path, shell=True, capture_output=True).returncode:
        pytest.skip("this kernel runs no 32-bit programs")
    run("record", "-o", path, tmp_path / "old")
    assert weight(folded(path, "--off"), "_start", "outer", "nap") >= 50 * MS


def test_missing_names_are_explained_only_where_they_matter(program, tmp_path, path):
    subprocess.run(["strip", "-o", tmp_path / "stripped", program], check=True)
    done = run("record", "-o", path, "sh", "-c", "./stripped 1 & $0 1; wait", program, cwd=tmp_path)
    warning = f"no names for code in {tmp_path}/stripped ("
    assert warning in run("flame", path, "--focus=stripped").err
    assert warning in run("report", path, "--focus=stripped", "--json").out
    for other in (done, run("threads", path)):
        assert "no names" not in other.out + other.err
    for command in ("flame", "report"):  # before its exec it runs the shell's code, also stripped
        other = run(command, path, "--focus=stacks")
        assert warning not in other.out + other.err


def test_sleepers_and_wakers_reach_their_threads_starts(program, path):
    run("record", "-o", path, program, "threads")
    stacks = folded(path, "--off", "--wakers")
    reading = {stack: ns for stack, ns in stacks.items() if {"reader", "read", "--"} <= set(stack)}
    assert weight(reading, "write", "writer", "main") > 0.8 * weight(reading) > 0
    assert weight(stacks, CUT) < 0.01 * weight(stacks)


def test_frames_have_their_lines(program, path):
    run("record", "-o", path, program, 1)
    call, nap = line_of("the call's line"), line_of("the nap's line")
    assert weight(folded(path, "--lines"), f"work (stacks.c:{call})",
                  f"inlined_nap (stacks.c:{nap})") >= 0.95 * NAPS


@pytest.mark.parametrize("options, depth, why", [([], 1100, "1,024 frames"),
                                                 (["--unwind", "fp"], 200, "127 frame pointers")])
def test_a_cut_stack_is_marked_and_counted(tmp_path, path, options, depth, why):
    program = build(tmp_path / "stacks", SOURCE, "-fno-omit-frame-pointer")
    run("record", "-o", path, *options, program, depth)
    deep = [stack for stack in folded(path) if stack.count("recurse") > 100]
    assert deep and all((stack[1] == CUT) != ("main" in stack) for stack in deep)
    stacks = folded(path)
    share = 100 * weight(stacks, CUT) / weight(stacks)
    assert re.search(rf"cut stacks.*\({share:.0f}% of the graph\): .*{why}",
                     run("flame", path, "--folded").err)
    assert CUT not in run("threads", path).err


def test_steps_are_forgotten_with_their_library(program, tmp_path, path):
    """The two have their call at one address, in frames of different sizes."""
    libraries = []
    for size in (200, 2000):
        source = tmp_path / f"{size}.c"
        source.write_text("void plugin(void (*work)(void)) {"
                          f"volatile char room[{size}]; work(); room[0] = 0; }}")
        libraries.append(build(tmp_path / f"{size}.so", "-shared", source))
    run("record", "-o", path, program, "plugins", *libraries, *libraries[1:] * 3)
    stacks = in_work(path, "--off")
    assert weight(stacks, "main", "plugins", "plugin") > 0.6 * weight(stacks)


def test_short_processes_have_whole_stacks(path):
    run("record", "-o", path, "sh", "-c", "for i in $(seq 30); do sleep 0.002; done")
    naps = {stack: ns for stack, ns in folded(path, "--off").items() if "do_nanosleep" in stack}
    assert weight(naps, "_start", "__libc_start_main") == weight(naps) > 50 * MS


def test_a_thread_found_asleep_has_its_whole_stack(tmp_path, path):
    source = tmp_path / "asleep.c"
    source.write_text('#include <stdio.h>\nint main(void) { volatile char room[100000];'
                      'puts(""); fflush(stdout); return room[0] = getchar(); }')
    with started(build(tmp_path / "asleep", source), stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        wait_until(lambda: ") S " in open(f"/proc/{target.pid}/stat").read())
        run("record", "-o", path, "-p", target.pid, "-d", "100ms")
    assert weight(folded(path), "_start", "main", "read") >= 100 * MS


def test_a_library_that_is_cut_short_under_the_recorder_does_no_harm(program, tmp_path, path):
    source = tmp_path / "plugin.c"
    source.write_text("#include <unistd.h>\n"
                      "void plugin(void (*work)(void)) { work(); usleep(1000); write(1, &work, 1);"
                      " pause(); }")
    library = build(tmp_path / "plugin.so", "-w", "-shared", source)
    with started(WHYWAIT, "record", "-o", path, program, "plugins", library,
                 stdout=subprocess.PIPE) as recorder:
        recorder.stdout.buffer.read(1)
        os.truncate(library, 0)
        recorder.terminate()
        assert "recorded" in recorder.stderr.read()
    assert weight(folded(path), "work") > 0


@pytest.mark.skipif(not shutil.which("setpriv"), reason="needs setpriv")
def test_hidden_kernel_symbols_name_the_capability(program, path):
    if int(open("/proc/sys/kernel/kptr_restrict").read()) == 0 and int(
            open("/proc/sys/kernel/perf_event_paranoid").read()) <= 1:
        pytest.skip("this machine shows its kernel's addresses to everyone")
    done = subprocess.run(["setpriv", "--bounding-set=-syslog", WHYWAIT, "record", "-o", path,
                           program, "1"], capture_output=True, text=True, check=True)
    assert "CAP_SYSLOG" in done.stderr and "--kallsyms" not in done.stderr
