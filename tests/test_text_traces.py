"""The text readers on real traces, against what was counted or measured by other means."""
import re
import subprocess
from urllib.parse import unquote_to_bytes

import pytest

from support import DATA, SHARED, needs_shared, read_tsv, run, run_json, truth

PUBLIC = SHARED / "traces" / "public"
PROCESS = SHARED / "traces" / "process"
STATE_FIELDS = ["running_ns", "runnable_ns", "preempted_ns", "sleep_ns", "blocked_ns", "unknown_ns"]


def unpacked(name):
    return subprocess.check_output(["zstd", "-dc", DATA / "text" / f"{name}.txt.zst"], text=True)


def test_an_event_that_two_instances_recorded_is_used_once():
    text = unpacked("instances")
    result = run_json("threads", "-", input=text)
    alone = run_json("threads", "-", input=re.sub(r"(?m)^foo: .*\n", "", text))
    assert result["quality"]["missed_switches"] == 0
    switch_ins = {thread["tid"]: thread["switch_ins"] for thread in result["threads"]}
    for thread in alone["threads"]:  # one instance started a little before the other
        assert 0 <= switch_ins[thread["tid"]] - thread["switch_ins"] <= 2


@pytest.mark.parametrize("name", ["overrun-stacks", "overrun-stacks-latency"])
def test_the_kernels_text_after_an_overrun(name):
    text = unpacked(name)
    kept, written = map(int, re.search(r"(\d+)/(\d+)", text[text.index("# tracer"):]).groups())
    info = run_json("info", "-", input=text)
    assert info["quality"]["lost_events"] == written - kept
    assert info["quality"]["malformed"] == 0
    assert sum(info["events"].values()) == kept


def test_the_stacks_of_a_report_reach_the_flame_graph():
    folded = run("flame", "--off", "--folded", "-", input=unpacked("report-stacks")).out
    naps = [int(line.split()[-1]) for line in folded.splitlines()
            if line.startswith("sleep;") and "hrtimer_nanosleep;do_nanosleep" in line]
    assert sum(naps) == pytest.approx(0.2e9, rel=0.05)  # it ran `sleep 0.2`


@needs_shared
def test_the_counts_of_the_public_traces():
    rows = [row for row in read_tsv(PUBLIC / "SOURCES.tsv") if ".txt" in row["file"]]
    assert len(rows) >= 15
    for row in rows:
        info = run_json("info", PUBLIC / row["file"])
        assert info["format"] == row["file"].split("/")[0]
        assert info["quality"]["malformed"] == 0, row["file"]
        for event in "sched_switch", "sched_waking", "sched_wakeup":
            assert info["events"].get(event, 0) == int(row[event]), row["file"]
        assert (info["samples"] or 0) == int(row["samples"]), row["file"]


@needs_shared
@pytest.mark.parametrize("flag", ["-t", "-l", "-N", "-R"])
def test_the_spellings_of_one_report_agree(flag):
    def read(name):
        threads = run_json("threads", PROCESS / name)["threads"]
        return {thread["tid"]: thread for thread in threads}

    plain, other = read("lock-behind-disk.report.txt"), read(f"lock-behind-disk.report{flag}.txt")
    assert plain.keys() == other.keys()
    for tid, thread in plain.items():
        assert other[tid]["names"] == thread["names"]
        rounding = 1000 * (thread["switch_ins"] + 1) if flag == "-t" else 0
        for field in STATE_FIELDS:
            assert abs(other[tid][field] - thread[field]) <= rounding, (tid, field)


@needs_shared
@pytest.mark.parametrize("trace, recording", [
    ("names.report.txt", "names.dat"),
    ("names-tracefs-tgid.txt.zst", "names-tracefs-tgid.txt"),
    ("names-perf.script.txt", "names-perf.data"),
])
def test_awkward_names_come_through_whole(trace, recording):
    facts = truth(recording)
    result = run_json("threads", PROCESS / trace)
    names = {thread["tid"]: thread["name"] for thread in result["threads"]}
    assert result["quality"]["malformed"] == 0
    for index in range(28):
        name = unquote_to_bytes(str(facts[f"thread{index:02}.name"])).decode(errors="replace")
        assert names[facts[f"thread{index:02}.tid"]] == name
