"""`threads` and `info` against what the kernel itself counted."""
import pytest

from support import SHARED, needs_shared, run_json, truth

PROCESS = SHARED / "traces" / "process"
pytestmark = needs_shared


@pytest.mark.parametrize("name", ["runqueue.dat", "runqueue-perf-sched.data"])
@pytest.mark.parametrize("hog", ["hog-150", "hog-200", "hog-250", "hog-300"])
def test_times_agree_with_schedstat(name, hog):
    measured = truth(name)
    until = measured[f"{hog}.schedstat_at"] - run_json("info", PROCESS / name)["start_ns"]
    [row] = [row for row in run_json("threads", PROCESS / name, "--to", f"{until}ns")["threads"]
             if row["tid"] == measured[f"{hog}.tid"]]
    # One wait can fall between the kernel's reading and the clock's.
    one_wait = 17e6 * (row["switch_ins"] - measured[f"{hog}.switch_ins"])
    assert row["running_ns"] == pytest.approx(measured[f"{hog}.running"], rel=0.03)
    assert row["runnable_ns"] + row["preempted_ns"] - one_wait == pytest.approx(
        measured[f"{hog}.runnable"], rel=0.03)


@pytest.mark.parametrize("name", ["names.dat", "names.report.txt", "names-perf.data",
                                  "names-tracefs-tgid.txt.zst"])
def test_a_thread_is_a_lifetime(name):
    rows = run_json("threads", PROCESS / name, "--sort", "start")["threads"]
    [execer] = [row for row in rows if "non-leader" in row["names"]]
    [leader] = [row for row in rows if row["name"] == "leader"]
    assert execer["name"] == "after-exec" and execer["tid"] == leader["tid"]
    assert execer["unknown_ns"] == leader["unknown_ns"] == 0
    assert [row["names"][1:] for row in rows if "renamed" in row["names"]] == [
        ["step-one", "renamed", "step two"]]
    lives = [row for row in rows if row["name"].startswith("life")]
    assert [row["name"] for row in lives] == ["life1", "life2", "life2"]
    assert len({row["tid"] for row in lives}) == 1
