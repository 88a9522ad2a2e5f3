"""Traces inside zip and tar files, and the formats that are known but not read."""
import gzip
import io
import random
import subprocess
import tarfile
import zipfile

import pytest

from binary_files import zstd
from binary_support import info, times
from support import DATA, ROOT, run, run_json

TEXT = (DATA / "faults" / "cant-find-field.report.txt").read_bytes()
TIMES = {"running": 17, "runnable": 3, "sleep": 20}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(files, mode="w"):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=mode) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return out.getvalue()


def refusal(data):
    return run("threads", "-", input=data, status=1).err


def test_a_zip_file():
    [thread] = run_json("threads", DATA / "faults" / "trace.zip")["threads"]
    assert {state: thread[f"{state}_ns"] / 1e6 for state in TIMES} == TIMES


@pytest.mark.parametrize("pack", [zipped, lambda files: zipped(files, zipfile.ZIP_STORED), tarred,
                                  lambda files: tarred(files, "w:gz"),
                                  lambda files: zstd(tarred(files))])
def test_the_one_trace_among_other_files(pack):
    assert times(pack({"README": b"notes\n", "__MACOSX/._trace.txt": b"\0\5\26\7" + bytes(200),
                       "logs/trace.txt.gz": gzip.compress(TEXT), "empty": b""})) == TIMES


@pytest.mark.parametrize("name", ["binary/stacks.dat.zst", "binary/system.data.zst",
                                  "perfetto/perfetto-pair.pftrace.zst"])
def test_a_binary_trace_is_the_same_inside(name):
    packed = zipped({"trace": (DATA / name).read_bytes()})
    assert info(packed) == run_json("info", DATA / name)


def test_several_traces_are_listed():
    error = refusal(tarred({"before.txt": TEXT, "notes": b"?", "after\x1b[2J.txt": TEXT}))
    assert "2 traces" in error and "before.txt (ftrace-text)" in error and "after" in error
    assert "notes" not in error and "\x1b" not in error


@pytest.mark.parametrize("files", [{}, {"notes": b"nothing\n"}, {"inner.zip": zipped({"t": TEXT})}])
def test_no_trace(files):
    assert "none of its files is a trace" in refusal(zipped(files))


def test_the_limit_on_files():
    assert "limit of 10000 files" in refusal(zipped({str(i): b"" for i in range(10001)}))


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_a_cut_archive_gives_what_it_holds(pack):
    noise = random.Random(1).randbytes(600_000).hex("\n", 40).replace("\n", "\n# ")
    whole = pack({"trace.txt": TEXT + f"# {noise}\n".encode()})
    cut = whole[:len(whole) // 2]
    assert times(cut) == TIMES and info(cut)["quality"]["truncated"]
    run("threads", "-", "--strict", input=cut, status=1)


@pytest.mark.parametrize("start, name, way", [
    (b'{"traceEvents": [{"ph": "X"}]}', "Chrome's JSON", "jq -r .systemTraceEvents"),
    (b'\xef\xbb\xbf[\r\n{"name": "a", "ph": "B"}]', "Chrome's JSON", "Perfetto's format"),
    (b"/* CTF 1.8 */\n", "LTTng", "whywait-from-ctf"),
    (b"\xc1\x1f\xfc\xc1" + bytes(60), "LTTng", "whywait-from-ctf"),
    (b"# offwaketime 5\nTracing blocked time (us) by kernel", "offwaketime", "with -f"),
    (b"FLR\0\0\2", "Java Flight Recorder", "jfrconv"),
    (b"SIMPLEPERF\1\0", "simpleperf", "perf.data")])
def test_a_known_format_gets_its_name_and_a_way_to_convert_it(start, name, way):
    for data in start, zipped({"trace": start}):
        assert name in refusal(data) and way in refusal(data)


def test_the_folder_of_lttng(tmp_path):
    (tmp_path / "kernel").mkdir()
    (tmp_path / "kernel" / "metadata").write_bytes(b"\x57\x1d\xd1\x75" + bytes(60))
    assert "whywait-from-ctf" in run("threads", tmp_path, status=1).err


@pytest.mark.parametrize("sleeping, context", [
    ("1", ""), ('( "TASK_INTERRUPTIBLE" : container = 1 )', '{ tid = 77, procname = "x" }, ')])
def test_babeltraces_text_is_converted(sleeping, context):
    def line(ms, event, fields):
        return (f"[1700000000.{ms:03}000000] (+0.000000001) host {event}: {{ cpu_id = 0 }}, "
                f"{context}{{ {fields} }}\n")

    def switch(ms, previous, state, following):
        names = {0: "swapper/0", 10: "my app"}
        return line(ms, "sched_switch",
                    f'prev_comm = "{names[previous]}", prev_tid = {previous}, prev_prio = 20, '
                    f'prev_state = {state}, next_comm = "{names[following]}", '
                    f"next_tid = {following}, next_prio = 20")

    text = (switch(0, 0, 0, 10) + switch(10, 10, sleeping, 0)
            + line(30, "irq_handler_entry", 'irq = 7, name = "touch"')
            + line(30, "sched_waking", 'comm = "my app", tid = 10, prio = 20, target_cpu = 0')
            + line(30, "irq_handler_exit", "irq = 7, ret = 1")
            + line(31, "irq_softirq_entry", "vec = 1") + line(31, "irq_softirq_exit", "vec = 1")
            + line(32, "timer_hrtimer_expire_entry", "hrtimer = 0xFF, now = 1, function = 0xFF")
            + line(32, "timer_hrtimer_expire_exit", "hrtimer = 0xFF")
            + switch(33, 0, 0, 10) + switch(40, 10, sleeping, 0))
    converted = subprocess.run([ROOT / "dist" / "whywait-from-ctf"], input=text.encode(),
                               capture_output=True, check=True).stdout
    assert times(converted) == TIMES
    report = run_json("report", "-", "--focus", "my app", input=converted)
    assert (report["causes"][0]["name"], report["causes"][0]["ns"]) == ("touch", 20_000_000)
    assert not report["quality"]["warnings"]
