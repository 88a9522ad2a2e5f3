"""Which files names are taken from. tests/unit/symbols.c has the rest."""
import os
import re
import shutil
import subprocess

import pytest

from stacks import STACKS, folded, parse_folded, under, with_symbols
from stacks import symfs  # noqa: F401
from support import run

TRACE = STACKS / "sleep-compute-fp.data.zst"


@pytest.fixture
def program(symfs):  # noqa: F811
    return symfs / "lab/bin/sleep-compute"


def flame(program, home):
    result = run("flame", TRACE, "--folded", "--symfs", program.parents[2],
                 env={**os.environ, "HOME": str(home)})
    return parse_folded(result.out), result.err


def build_id_path(program):
    notes = subprocess.run(["readelf", "-n", program], capture_output=True, text=True).stdout
    digits = re.search(r"Build ID: (\w+)", notes)[1]
    return f".build-id/{digits[:2]}/{digits[2:]}"


def test_kernel_names_agree_with_perf(symfs):  # noqa: F811
    def kernel_stacks(trace):
        stacks = folded(trace, "--off", "--focus", "sleep-compute", *with_symbols(symfs))
        return {stack[stack.index("do_syscall_64"):] for stack in stacks
                if "do_syscall_64" in stack}
    by_perf = kernel_stacks(STACKS / "sleep-compute-fp.script.txt.zst")
    assert any("p9_client_rpc" in stack for stack in by_perf)  # of a module
    assert kernel_stacks(TRACE) == by_perf


def test_another_build_is_reported_and_not_used(program, tmp_path):
    shutil.copy(program.with_name("sleep-compute-nofp"), program)
    stacks, warnings = flame(program, tmp_path)
    assert re.search(r"/lab/bin/sleep-compute \(.*\): build id mismatch", warnings)
    assert under(stacks, "nap") == 0
    assert under(stacks, "sleep-compute+0x124c") > 0.9e9  # where perf script puts nap's call


@pytest.mark.parametrize("place", ["build id", "link", "perf's cache"])
def test_separate_debug_files(program, tmp_path, place):
    debug = {"build id": program.parents[2] / f"usr/lib/debug/{build_id_path(program)}.debug",
             "link": program.parent / ".debug/sleep-compute.dbg",
             "perf's cache": tmp_path / ".debug" / build_id_path(program) / "debug"}[place]
    kept = tmp_path / debug.name
    subprocess.run(["objcopy", "--only-keep-debug", program, kept], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={kept}", program], check=True)
    debug.parent.mkdir(parents=True)
    shutil.copy(program.with_name("sleep-compute-nofp"), debug)
    assert under(flame(program, tmp_path)[0], "nap") == 0
    shutil.copy(kept, debug)
    assert under(flame(program, tmp_path)[0], "nap") > 0.9e9


def test_perfs_cache_has_the_build_that_ran(program, tmp_path):
    cached = tmp_path / ".debug" / build_id_path(program) / "elf"
    cached.parent.mkdir(parents=True)
    program.rename(cached)
    assert under(flame(program, tmp_path)[0], "nap") > 0.9e9


@pytest.mark.parametrize("size", [0, 40, 700, 5000, 20000])
def test_a_cut_program_does_no_harm(program, tmp_path, size):
    program.write_bytes(program.read_bytes()[:size])
    assert under(flame(program, tmp_path)[0], "sleep-compute") > 1.5e9


def test_unusable_options_are_errors(tmp_path):
    hidden = tmp_path / "kallsyms"
    hidden.write_text("0000000000000000 T _text\n")
    assert "as root" in run("flame", TRACE, "--kallsyms", hidden, status=1).err
    assert "No such file" in run("flame", TRACE, "--kallsyms", tmp_path / "none", status=1).err
    assert "no such directory" in run("flame", TRACE, "--symfs", hidden, status=1).err
