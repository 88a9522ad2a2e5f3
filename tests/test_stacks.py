"""The frames of perf.data files that are made up here, around programs that binutils describes."""
import functools
import http.server
import os
import re
import shutil
import subprocess
import threading

import pytest

from binary_files import BRANCHES, CONTEXT_KERNEL, CONTEXT_USER, IDENTIFIER, MS, Perf
from stacks import Script, folded, parse_folded
from support import ROOT, run
from tracepoints import Kernel

SOURCE = ROOT / "lab/recorder/src/stacks.c"
BASE, KERNEL_CODE = 0x7f0000000000, 0xffffffff81000010
CONTEXT_USER_DEFERRED = 2**64 - 640
MMAP, CALLCHAIN_DEFERRED = 1, 22
PADDING = re.compile(r"nop[lw]|xchg +%ax")
PERF = Perf(Kernel(), ["cpu-clock"])


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def build(program, *options, compiler="gcc", source=SOURCE):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    output(compiler, "-O2", "-w", "-pthread", "-fPIC", "-pie", "-Wl,--build-id", *options, "-o",
           program, source)
    return program


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return build(tmp_path_factory.mktemp("original") / "app", "-g")


@pytest.fixture
def stripped(original, tmp_path):
    output("strip", "-o", tmp_path / "app", original)
    return tmp_path / "app"


def instructions(program, objdump="objdump"):
    """Label -> the offsets in the file of its instructions, and their addresses."""
    found = {}
    for line in output(objdump, "-dFw", program).splitlines():
        if label := re.fullmatch(r"(\w+) <(.*)> \(File Offset: (\w+)\):", line):
            shift = int(label[3], 16) - int(label[1], 16)
            places = found.setdefault(label[2], {})
        elif (address := re.match(r" +(\w+):\t", line)) and not PADDING.search(line):
            places[int(address[1], 16) + shift] = address[1]
    return found


def trace(records, path="/app", perf=PERF):
    mapping = perf.side(MMAP, perf.pack("iiQQQ", 10, 10, BASE, 1 << 24, 0) + path.encode() + b"\0",
                        0, 0, 10, misc=2)
    return perf.file([perf.comm(10, "app"), mapping, *records])


def sample(chain, time=MS, period=1, perf=PERF):
    return perf.sample("cpu-clock", time, 0, 10, chain=chain, period=period)


def flame(data, folder, *options, **environment):
    done = run("flame", "-", "--folded", "--symfs", folder, *options, input=data,
               env={**os.environ, "HOME": str(folder), "XDG_CACHE_HOME": str(folder / ".cache"),
                    **environment})
    return parse_folded(done.out), done.err


def named(program, offsets, *options, path="/app", **environment):
    """The stacks of one sample at each offset, and the warnings."""
    data = trace([sample([CONTEXT_USER, BASE + offset]) for offset in offsets], path)
    return flame(data, program.parent, *options, **environment)


@pytest.mark.parametrize("compiler, options", [("gcc", ["-g"]), ("gcc", ["-gdwarf-4", "-gz"]),
                                               ("clang", ["-gdwarf-4"])],
                         ids=str)
def test_lines_and_inlined_calls_agree_with_addr2line(tmp_path, compiler, options):
    program = build(tmp_path / "app", *options, compiler=compiler)
    code = instructions(program)
    places = {**code.get("work", {}), **code["handler"]}
    expected = {}
    for answer in output("addr2line", "-aife", program, *places.values()).split("0x0000")[1:]:
        lines = answer.splitlines()[1:]
        frames = [f"{name} ({os.path.basename(place.split()[0])})".replace(":?)", ")")
                  for name, place in zip(lines[::2], lines[1::2])]
        stack = ";".join(["app", *reversed(frames)])
        expected[stack] = expected.get(stack, 0) + 1
    assert any("inlined_nap (stacks.c:" in stack for stack in expected)
    assert named(program, places, "--lines")[0] == expected


def test_inlined_functions_with_no_linkage_name_keep_their_scopes(tmp_path):
    source = tmp_path / "app.cc"
    source.write_text("volatile int sink;"
                      "namespace { struct Cache { void touch() const { sink++; } }; }"
                      "namespace shop { struct Cart { void sum() const; }; }"
                      "void shop::Cart::sum() const { [] { Cache().touch(); }(); }")
    library = build(tmp_path / "app", "-g", "-shared", compiler="g++", source=source)
    stacks = named(library, instructions(library)["_ZNK4shop4Cart3sumEv"])[0]
    assert ("app;shop::Cart::sum;shop::Cart::sum::{lambda}::operator();"
            "(anonymous namespace)::Cache::touch") in stacks


def test_without_the_option_names_have_no_lines(original):
    assert set(named(original, instructions(original)["work"])[0]) == {"app;work",
                                                                       "app;work;inlined_nap"}


@pytest.mark.parametrize("options", [[], ["-Wl,-z,now"], ["-fcf-protection", "-Wl,-z,ibtplt"]],
                         ids=str)
def test_plt_stubs_agree_with_objdump(tmp_path, options):
    program = build(tmp_path / "app", *options)
    stubs = {name: list(places)[:2] for name, places in instructions(program).items()
             if name.endswith("@plt")}
    assert "usleep@plt" in stubs
    assert named(program, sum(stubs.values(), []))[0] == {
        f"app;{name}": len(places) for name, places in stubs.items()}


@pytest.mark.skipif(not shutil.which("aarch64-linux-gnu-ld"), reason="needs arm64's binutils")
def test_arm64s_plt_stubs_agree_with_objdump(tmp_path):
    (tmp_path / "app.s").write_text("bl first\nbl second\n")
    output("aarch64-linux-gnu-as", "-o", tmp_path / "app.o", tmp_path / "app.s")
    output("aarch64-linux-gnu-ld", "-shared", "-o", tmp_path / "app", tmp_path / "app.o")
    code = instructions(tmp_path / "app", "aarch64-linux-gnu-objdump")
    assert named(tmp_path / "app", [*code["first@plt"], *code["second@plt"]])[0] == {
        "app;first@plt": 4, "app;second@plt": 4}


def test_a_function_with_no_name_is_one_frame_and_a_warning(original, stripped):
    code = instructions(original)
    stacks, warnings = named(stripped, [*list(code["work"])[:9], *list(code["writer"])[:7]])
    assert stacks == {f"app;app+{min(code['work']):#x}": 9, f"app;app+{min(code['writer']):#x}": 7}
    assert "no names for code in /app (100% of the graph): stripped" in warnings


@pytest.mark.parametrize("rules", ["-funwind-tables", "-fno-asynchronous-unwind-tables"])
def test_an_exported_neighbours_name_is_not_used(tmp_path, rules):
    source = tmp_path / "app.c"
    source.write_text('asm(".text\\n.globl sizeless\\nsizeless: nop\\n");'
                      "__attribute__((used)) static int hidden(int n) { return n * 3; }"
                      "int sized(int n) { return n * 5; }"
                      "__attribute__((used)) static int behind(int n) { return n * 7; }")
    library = build(tmp_path / "app", "-shared", "-fno-toplevel-reorder", rules, source=source)
    code = instructions(library)
    output("strip", library)
    stacks = named(library, [min(code[name]) for name in ("sizeless", "hidden", "sized", "behind")])
    assert set(stacks[0]) == {"app;sizeless", f"app;app+{min(code['hidden']):#x}", "app;sized",
                              f"app;app+{min(code['behind']):#x}"}


def debug_file(original, folder):
    """Puts it where both debuginfod's cache and its servers have it, under `folder`."""
    build_id = re.search(r"Build ID: (\w+)", output("readelf", "-n", original))[1]
    path = folder / build_id / "debuginfo"
    path.parent.mkdir(parents=True)
    output("objcopy", "--only-keep-debug", original, path)


def test_debuginfods_cache_is_used_without_a_server(original, stripped):
    debug_file(original, stripped.parent / ".cache/debuginfod_client")
    stacks, warnings = named(stripped, instructions(original)["work"])
    assert "app;work;inlined_nap" in stacks and "stripped" not in warnings


def test_a_debuginfod_server_is_asked_only_when_it_is_named(original, stripped):
    served = stripped.parent / "served"
    debug_file(original, served / "buildid")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    work = instructions(original)["work"]
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        assert "app;work" not in named(stripped, work)[0]
        assert "app;work" in named(stripped, work, no_proxy="127.0.0.1",
                                   DEBUGINFOD_URLS=f"http://127.0.0.1:{server.server_port}")[0]
        server.shutdown()
    assert "app;work" in named(stripped, work)[0]


@pytest.mark.parametrize("path", ["/app (deleted)", "/opt/bin/app (deleted)"])
def test_a_copy_stands_in_for_a_program_that_was_replaced(original, path):
    assert set(named(original, [min(instructions(original)["writer"])], path=path)[0]) == {
        "app;writer"}


def test_a_lambda_in_a_const_method_keeps_its_name():
    lambda_ = "Cache::find(int) const::{lambda()#1}::operator()"
    script = Script().sample(1, 0, "app", ["Cache::find(int) const", lambda_ + "() const"])
    assert set(folded(script)) == {f"app;Cache::find;{lambda_}"}


def test_only_the_heaviest_missing_file_of_the_graph_is_named(tmp_path):
    mappings = [PERF.side(MMAP, PERF.pack("iiQQQ", 10, 10, i << 24, 1 << 24, 0) + b"/lib%03d\0" % i,
                          0, 0, 10, misc=2) for i in range(1, 9)]
    samples = [sample([CONTEXT_USER, i << 24], period=93 if i == 8 else 1) for i in range(1, 9)]
    warnings = flame(trace(mappings + samples), tmp_path)[1]
    assert re.findall("no names .*", warnings) == [
        "no names for code in /lib008 (100% of the graph): not found; put a copy under --symfs DIR"]


def test_a_chain_as_long_as_perfs_limit_is_cut(original):
    code = instructions(original)
    chains = [[CONTEXT_USER, *[BASE + min(code["recurse"]) + 1] * depth] for depth in (126, 127)]
    stacks, warnings = flame(trace(map(sample, chains)), original.parent)
    assert set(stacks) == {"app" + ";recurse" * 126, "app;[truncated]" + ";recurse" * 127}
    assert "cut stacks, under [truncated] (50% of the graph): perf keeps no more" in warnings


def test_deferred_user_frames_join_their_samples(original):
    code = instructions(original)
    user = [BASE + min(code["compute"]), BASE + min(code["writer"]) + 1]
    records = [sample([CONTEXT_KERNEL, KERNEL_CODE, CONTEXT_USER_DEFERRED, cookie], time, period)
               for cookie, time, period in [(7, MS, 1), (7, 2 * MS, 2), (8, 9 * MS, 4)]]
    records.append(PERF.side(CALLCHAIN_DEFERRED, PERF.pack("4Q", 7, 2, *user), 3 * MS, 0, 10))
    stacks = flame(trace(records), original.parent)[0]
    assert {stack.rpartition(";")[0]: count for stack, count in stacks.items()} == {
        "app;writer;compute": 3, "app;[truncated]": 4}


class LastBranches(Perf):
    def attr(self, event):
        user_call_stack = 1 | 1 << 11
        return super().attr(event)[:72] + self.pack("Q", user_call_stack).ljust(56, b"\0")

    def with_branches(self, leaf, calls):
        plain = sample([CONTEXT_USER, leaf], perf=self)
        branches = b"".join(self.pack("3Q", call, leaf, 0) for call in calls)
        return self.record(9, plain[8:-32] + self.pack("Q", len(calls)) + branches, misc=2)


def test_last_branch_records_are_the_user_frames(original):
    perf = LastBranches(Kernel(), ["cpu-clock"], fields=IDENTIFIER | BRANCHES)
    at = {name: BASE + min(places) for name, places in instructions(original).items()}
    records = [perf.with_branches(at["compute"], [at["writer"], at["main"]]),
               perf.with_branches(at["compute"], [at["recurse"]] * 32)]
    assert set(flame(trace(records, perf=perf), original.parent)[0]) == {
        "app;main;writer;compute", "app;[truncated]" + ";recurse" * 32 + ";compute"}


def test_an_event_on_two_kinds_of_core_is_one():
    script = Script()
    script.sample(1, 0, "app", "small", "cpu_atom/cycles/P", 1000)
    script.sample(2, 1, "app", "big", "cpu_core/cycles/P", 1000)
    script.sample(3, 1, "app", "other", "cpu_core/instructions/P", 1000)
    both = {"app;small": 1000, "app;big": 1000}
    assert folded(script) == folded(script, "--event", "cycles") == both
    assert folded(script, "--event", "cpu_core/cycles/P") == {"app;big": 1000}
