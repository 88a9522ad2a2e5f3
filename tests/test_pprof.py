"""The pprof export, read by pprof itself."""
import re
import shutil
import subprocess

import pytest

from stacks import STACKS, Script, folded, under, with_symbols
from stacks import symfs  # noqa: F401
from support import run

pytestmark = pytest.mark.skipif(not shutil.which("go"), reason="needs go, for its pprof")


def top(profile, *flags):
    """The total, and each function's cumulative weight."""
    result = subprocess.run(["go", "tool", "pprof", "-top", "-nodefraction=0", "-unit=ns", *flags,
                             profile], capture_output=True, text=True, check=True)
    assert result.stderr == ""
    rows = re.findall(r"^ *\S+ +\S+% +\S+% +(\d+)\w* +\S+% +(.*)$", result.stdout, re.M)
    total = re.search(r"accounting for (\d+)", result.stdout)[1]
    return int(total), {name: int(weight) for weight, name in rows}


def test_totals_equal_the_folded_stacks(symfs, tmp_path):  # noqa: F811
    trace = [STACKS / "sleep-compute-fp.data.zst", *with_symbols(symfs)]
    profile = tmp_path / "profile.pb.gz"
    run("export", *trace, "--format", "pprof", "-o", profile)
    for flame_flags, pprof_flags in [([], []), (["--on"], ["-sample_index=cpu"]),
                                     (["--off"], ["-sample_index=off_cpu"]),
                                     (["--state", "sleep"], ["-tagfocus=state=sleep"])]:
        stacks = folded(*trace, *flame_flags)
        total, functions = top(profile, *pprof_flags)
        assert total == sum(stacks.values())
        for name in "nap", "compute", "sleep-compute":
            assert functions.get(name, 0) == under(stacks, name)


def test_samples_that_are_not_time_keep_their_unit(tmp_path):
    script = Script().sample(0, 0, "app", ["main", "vector<int>::at"], "cycles", 700)
    run("export", "-", "--format", "pprof", "-o", tmp_path / "p", input=str(script))
    assert top(tmp_path / "p", "-sample_index=cycles", "-unit=count") == (
        700, {"app": 700, "main": 700, "vector<int>::at": 700})
