"""Each fault that reading survives is counted once, and spoils no more than it must."""
import re
import resource

import pytest

from binary_files import Perf, zstd
from binary_support import story
from sketch import MS, Sketch
from support import DATA, ROOT, run, run_json
from tracepoints import Kernel

FAULTS = DATA / "faults"


def naps(count, idle_state="R", state="S"):
    """`main` computes for 1 ms and sleeps for 10, over and over."""
    sketch = Sketch()
    for nap in range(count):
        sketch.run(11 * nap, 0, "main", idle_state).run(11 * nap + 1, 0, None, state)
        sketch.timer_wakes(11 * nap + 11, 0, "main")
    return sketch


def main_of(result):
    [row] = [row for row in result["threads"] if row["name"] == "main"]
    return row


def shift_time(line, seconds):
    return re.sub(r"(\d+\.\d{6}):", lambda time: f"{float(time[1]) + seconds:.6f}:", line, count=1)


def test_every_counter_is_in_the_json_and_the_manual():
    quality = run_json("info", "-", "--strict", input=str(naps(3)))["quality"]
    assert (quality.pop("complete"), quality.pop("notes")) == (True, ["No events were lost."])
    assert not any(quality.values())
    rows = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs" / "quality.md").read_text(), re.M)
    assert sorted(rows) == sorted(set(quality) - {"warnings"})


@pytest.mark.parametrize("count", [20, 20_000])
@pytest.mark.parametrize("line", [1, 2, 4, 51, 52, -3])
@pytest.mark.parametrize("seconds", [10, 10**6])
def test_one_late_timestamp_does_not_move_the_rest(count, line, seconds):
    sketch = naps(count)
    sketch.lines[line] = shift_time(sketch.lines[line], seconds)
    result = run_json("threads", "-", input=str(sketch))
    assert (result["quality"]["wild_timestamps"], result["quality"]["out_of_order"]) == (1, 0)
    assert main_of(result)["sleep_ns"] == pytest.approx(count * 10 * MS, abs=10 * MS)
    assert main_of(result)["running_ns"] == pytest.approx(count * MS, abs=MS)


def test_the_report_tells_of_a_wild_timestamp_and_strict_fails():
    sketch = naps(20)
    sketch.lines[-1] = shift_time(sketch.lines[-1], 10**7)
    assert run_json("info", "-", input=str(sketch))["duration_ns"] == 220 * MS
    done = run("threads", "-", "--strict", input=str(sketch), status=1)
    assert "impossible timestamp" in done.err


def test_a_long_pause_is_not_wild():
    sketch = naps(3).run(10_000, 0, "main").run(20_000, 0, None, "S")
    assert run_json("info", "-", "--strict", input=str(sketch))["duration_ns"] == 20_000 * MS


def test_one_odd_idle_line_changes_nothing():
    report = run_json("report", FAULTS / "one-odd-idle-line.txt", "--focus", "main")
    assert (report["causes"][0]["kind"], report["causes"][0]["ns"]) == ("timer", 100 * MS)
    assert report["quality"]["impossible_states"] == 1 and not report["quality"]["shifted_states"]


@pytest.mark.parametrize("usual, odd, state", [("R", "S", "S"), ("S", "R", "D")])
def test_nor_does_it_as_the_first_line(usual, odd, state):
    sketch = naps(10, usual, state)
    sketch.lines[1] = sketch.lines[1].replace(f"prev_state={usual}", f"prev_state={odd}")
    result = run_json("threads", "-", input=str(sketch))
    assert result["quality"]["shifted_states"] == (usual == "S")
    assert main_of(result)["sleep_ns"] == 100 * MS


def test_a_flipped_bit_that_ends_perfs_compressed_stream_is_told():
    assert "cut off or damaged" in run("threads", FAULTS / "flipped-bit.data").err
    run("threads", "--strict", FAULTS / "flipped-bit.data", status=1)


def sound_perf_data(form):
    kernel = Kernel()
    perf = Perf(kernel, ["sched:sched_switch", "sched:sched_waking"])
    return getattr(perf, form)([perf.sample(event, time, cpu, tid, raw)
                                for time, cpu, tid, event, raw in story(kernel)])


def with_a_gigabyte_of_zeros(head):
    return zstd(head) + zstd(bytes(1 << 24)) * 64


def run_with_little_room(*args, **options):
    return run(*args, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 24,) * 2),
               **options)


@pytest.mark.parametrize("head", [
    b"PERFILE2", b"PERFILE2" + (16).to_bytes(8, "little"), sound_perf_data("file")[:104],
    b"\x17\x08\x44tracing6\0\0\x08\0\x10\0\0", b"\x17\x08\x44tracing7\0\0\x08\0\x10\0\0",
], ids=["magic", "pipe", "file", "dat 6", "dat 7"])
def test_a_compressed_file_is_unpacked_no_further_than_its_damage(head):
    done = run_with_little_room("info", "-", input=with_a_gigabyte_of_zeros(head), status=1)
    assert re.search(r"byte \d+", done.err) and "TMPDIR" not in done.err


def test_what_comes_before_such_damage_is_used():
    data = with_a_gigabyte_of_zeros(sound_perf_data("pipe"))
    assert "cut off or damaged" in run_with_little_room("threads", "-", input=data).err


def test_a_full_tmpdir_is_not_taken_for_damage():
    done = run("info", "-", input=zstd(sound_perf_data("file")), status=1,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)))
    assert "set TMPDIR" in done.err
