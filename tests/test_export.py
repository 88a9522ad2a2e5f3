"""`whywait export`: the CSV, and what every format does when it cannot write."""
import csv
import io
import os
import resource
import subprocess
from collections import Counter

import pytest

from sketch import MS, Sketch
from support import DATA, WHYWAIT, run, run_json

FORMATS = ["csv", "perfetto", "pprof"]
TRACE = DATA / "process" / "lock-behind-disk.txt.zst"
VM_TRACE = DATA / "vm" / "disk-timer.dat"


def rows_of(trace, *options, **source):
    text = run("export", trace, "--format", "csv", *options, **source).stdout.decode()
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


def story(sketch, name):
    return [(row["state"], int(row["duration_ns"]) / MS, row["cause_kind"], row["cause_name"])
            for row in rows_of("-", input=str(sketch)) if row["name"] == name]


@pytest.mark.parametrize("trace, options", [(TRACE, []), (VM_TRACE, ["--from=1", "--to=2"])])
def test_rows_sum_to_the_times_of_threads(trace, options):
    sums, expected = Counter(), Counter()
    for row in rows_of(trace, *options):
        sums[int(row["tid"]), row["state"]] += int(row["duration_ns"])
    for thread in run_json("threads", trace, *options)["threads"]:
        for state in "running", "runnable", "preempted", "sleep", "blocked", "unknown":
            expected[thread["tid"], state] += thread[f"{state}_ns"] or 0
    assert sums == expected and len(sums) > 10


def test_each_row_has_its_direct_cause():
    sketch = Sketch().run(0, 0, "app").run(0, 1, "boss").run(2, 0, None, "D")
    sketch.disk_wakes(5, 1, "app").run(6, 0, "app").run(7, 0, "brief").run(8, 0, "hog", "S")
    sketch.run(11, 0, "app", "S").run(12, 0, None, "S").wake(17, 1, "app").run(17, 0, "app")
    sketch.run(18, 0, None, "S").timer_wakes(20, 1, "app").run(20, 0, "app").run(21, 0, None, "S")
    assert story(sketch.end(30), "app") == [
        ("running", 2, "cpu", "app"), ("blocked", 3, "disk", "259:0"),
        ("runnable", 1, "runqueue", "<idle>"), ("running", 1, "cpu", "app"),
        ("preempted", 4, "runqueue", "hog"), ("running", 1, "cpu", "app"),
        ("sleep", 5, "thread", "boss"), ("running", 1, "cpu", "app"),
        ("sleep", 2, "timer", "app"), ("running", 1, "cpu", "app"),
        ("sleep", 9, "unknown", "<still waiting at the end>")]


def test_a_long_wait_on_a_crowded_cpu_goes_to_the_main_holder():
    sketch = Sketch().run(0, 0, "app")
    for step in range(200):
        sketch.run(1 + step * 5, 0, f"small{step}").run(2 + step * 5, 0, "hog", "S")
    assert story(sketch.run(1001, 0, "app"), "app")[1] == ("preempted", 1000, "runqueue", "hog")


def test_host_and_wall_clock_are_empty_unless_known():
    text = str(Sketch().run(0, 3, "a").run(2, 3, None, "S").end(5))
    result = run("export", "-", "--format", "csv", input=text)
    assert result.out.splitlines()[1] == ",,0,,101,a,0,running,2000000,3,cpu,a"
    assert "--host" in result.err and "--start-time" in result.err
    row = rows_of("-", "--host", "db,1", "--start-time", "2001-09-09T03:46:40+02:00", input=text)[1]
    assert (row["host"], int(row["wall_start_ns"])) == ("db,1", 10**18 + 2 * MS)


def test_vcpus_are_marked():
    names = {row["name"] for row in rows_of(VM_TRACE) if row["is_vcpu"] == "1"}
    assert "crosvm_vcpu0" in names and all(name.startswith("crosvm_vcpu") for name in names)


@pytest.mark.parametrize("name, shown", [
    (b"=1+1", "'=1+1"), (b"@SUM(A1)", "'@SUM(A1)"), (b"-2+3", "'-2+3"), (b"+cmd|x", "'+cmd|x"),
    (b'a,"b";c', 'a,"b";c'), (b"caf\xe9", "caf\ufffd")])
def test_names_stay_text(name, shown):
    text = str(Sketch().run(0, 0, "?").end(1)).encode().replace(b"?", name)
    row, = rows_of("-", input=text)
    assert row["name"] == row["cause_name"] == shown


@pytest.mark.parametrize("format", FORMATS)
def test_a_full_disk_leaves_the_old_file(tmp_path, format):
    output = tmp_path / "export"
    output.write_text("good")
    result = run("export", TRACE, "--format", format, "-o", output, status=1,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert "cannot write" in result.err
    assert output.read_text() == "good" and os.listdir(tmp_path) == ["export"]
    assert "No space left" in run("export", TRACE, "-f", format, "-o", "/dev/full", status=1).err


@pytest.mark.parametrize("format", FORMATS)
def test_a_closed_pipe_is_no_error(format):
    read_end, write_end = os.pipe()
    os.close(read_end)
    done = subprocess.run([WHYWAIT, "export", VM_TRACE, "--format", format], stdout=write_end,
                          stderr=subprocess.PIPE, text=True)
    os.close(write_end)
    assert done.returncode == 0
    assert all("warning" in line for line in done.stderr.splitlines())


@pytest.mark.parametrize("format", FORMATS)
def test_an_unusable_trace_writes_nothing(tmp_path, format):
    run("export", "-", "--format", format, "-o", tmp_path / "export", input="no trace\n", status=1)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("format", ["perfetto", "pprof"])
def test_an_unknown_focus(format):
    result = run("export", TRACE, "--format", format, "--focus", "nobody", status=1)
    assert "nobody" in result.err and result.stdout == b""


@pytest.mark.parametrize("options", ["", "-f xml", "-f csv --focus 1", "-f csv --start-time noon"])
def test_wrong_usage(options):
    assert "--help" in run("export", TRACE, *options.split(), status=2).err
