"""perf.data: files made up here, real ones from lab/formats, and the shared ones."""
import random
import re
import shutil
import subprocess

import pytest

from binary_files import (BRANCHES, CONTEXT_KERNEL, CONTEXT_USER, ID, IDENTIFIER, MS, PREEMPT, READ,
                          SWITCH_OUT, Perf, zstd)
from binary_support import (START, STORY_TIMES, assert_damage_is_told, assert_same_threads, folded,
                            info, story, threads, times)
from support import DATA, SHARED, needs_shared, run, run_json, truth
from tracepoints import KALLSYMS, Kernel

REAL = DATA / "binary"
PROCESS = SHARED / "traces" / "process"
SWITCH, WAKING, STAT = "sched:sched_switch", "sched:sched_waking", "sched:sched_stat_sleep"
KERNEL = Kernel()
PERF = Perf(KERNEL, [SWITCH, WAKING, "cpu-clock"])
SLEEPING = [CONTEXT_KERNEL, KALLSYMS["schedule"] + 8, KALLSYMS["do_nanosleep"] + 8]
LOST, EXIT, MMAP, LOST_SAMPLES, SWITCH_RECORD, SWITCH_CPU_WIDE = 2, 4, 1, 13, 14, 15


def story_records(perf):
    """CPU by CPU, as perf empties their buffers."""
    steps = sorted(story(perf.kernel), key=lambda step: -step[1])
    return [perf.target(-1),
            *(perf.sample(event, time, cpu, tid, raw) for time, cpu, tid, event, raw in steps)]


def switch_record(ms, tid, misc=0, kind=SWITCH_RECORD):
    return PERF.side(kind, bytes(8 * (kind == SWITCH_CPU_WIDE)), START + ms * MS, 0, tid, misc)


def without_data_size(data):
    return data[:48] + bytes(8) + data[56:]


def data_end(data):
    return int.from_bytes(data[40:48], "little") + int.from_bytes(data[48:56], "little")


@pytest.mark.parametrize("mode", [Perf.file, Perf.pipe])
@pytest.mark.parametrize("order, long_size, attr_size, fields", [
    ("<", 8, 128, IDENTIFIER), (">", 8, 136, IDENTIFIER), (">", 4, 96, ID), ("<", 4, 64, ID),
    ("<", 8, 512, IDENTIFIER | ID | READ | BRANCHES)])
def test_every_layout_tells_the_same_story(mode, order, long_size, attr_size, fields):
    perf = Perf(Kernel(order, long_size), [SWITCH, WAKING], attr_size, fields)
    records = [perf.comm(10, "named", START + 460 * MS), *story_records(perf)]
    assert times(mode(perf, records)) == STORY_TIMES


@pytest.mark.skipif(not shutil.which("perf"), reason="needs perf")
@pytest.mark.parametrize("order", "<>")
def test_perf_reads_the_made_up_files_alike(tmp_path, order):
    perf = Perf(Kernel(order), [SWITCH, WAKING], attr_size=112)
    path = tmp_path / "perf.data"
    path.write_bytes(perf.file(story_records(perf)[1:]))
    script = subprocess.run(["perf", "script", "-i", path, "-G", "-F", "tid,cpu,time,event"],
                            capture_output=True, text=True, check=True)
    assert sorted(re.findall(r"(\d+) \[00(\d)\] +([\d.]+): +(\S+):", script.stdout)) == sorted(
        (str(tid), str(cpu), f"{time / 1e9:.6f}", event)
        for time, cpu, tid, event, _ in story(perf.kernel))


@pytest.mark.parametrize("mode", [Perf.file, Perf.pipe])
@pytest.mark.parametrize("kind", [81, 83])
def test_records_may_span_compressed_records(mode, kind):
    first, *rest = story_records(PERF)
    assert times(mode(PERF, [first, *PERF.compressed(rest, kind)])) == STORY_TIMES


@pytest.mark.parametrize("arrange", [
    lambda records: records[::-1], lambda records: records[::2] + records[1::2],
    lambda records: PERF.compressed(random.Random(1).sample(records, len(records)), 81, 60000)])
def test_records_are_sorted_across_segments(arrange):
    turns = [KERNEL.switch(11, 0, 10), KERNEL.switch(10, 0, 11)]
    records = [PERF.sample(SWITCH, START + turn * MS, 0, 11 - turn % 2, turns[turn % 2])
               for turn in range(4001)]
    assert times(PERF.file([PERF.target(-1), *arrange(records)])) == {
        "running": 2000, "preempted": 2000}


def test_data_after_an_auxtrace_record_is_skipped():
    first, *rest = story_records(PERF)
    auxtrace = PERF.record(71, KERNEL.pack("5Q", 300_000, 0, 0, 0, 0)) + bytes(300_000)
    assert times(PERF.file([first, *rest[:4], auxtrace, *rest[4:]])) == STORY_TIMES


def test_switch_records_alone_give_times():
    records = [PERF.target(10), switch_record(0, 10), switch_record(2, 10, SWITCH_OUT),
               switch_record(9, 10), switch_record(10, 10, SWITCH_OUT | PREEMPT),
               switch_record(14, 10)]
    assert times(PERF.file(records)) == {"running": 3, "sleep": 7, "preempted": 4}


@pytest.mark.parametrize("last_tid", [10, -1])
def test_a_task_lives_until_its_last_switch_record(last_tid):
    exit_record = PERF.side(EXIT, KERNEL.pack("iiiiQ", 10, 1, 10, 1, 0), START + MS, 0, 10)
    steps = [(0, 10, 0), (2, 10, SWITCH_OUT), (5, 10, 0), (6, last_tid, SWITCH_OUT), (6, 11, 0),
             (50, 11, SWITCH_OUT)]
    records = [switch_record(*step, kind=SWITCH_CPU_WIDE) for step in steps]
    assert times(PERF.file([exit_record, *records])) == {"running": 3, "sleep": 3}


def test_a_command_gets_its_state_from_sched_switch_and_its_return_from_a_record():
    records = [PERF.target(10), switch_record(0, 10),
               PERF.sample(SWITCH, START + MS, 0, 10, KERNEL.switch(10, 2, 0), SLEEPING),
               switch_record(2, 10, SWITCH_OUT), switch_record(9, 10)]
    assert times(PERF.file(records)) == {"running": 1, "blocked": 8}
    assert folded(PERF.file(records), "--off") == {"task10;do_nanosleep;schedule": 8 * MS}


def test_an_injected_switch_is_a_wait_that_has_ended():
    perf = Perf(KERNEL, [STAT, SWITCH])
    records = [perf.sample(SWITCH, START + ms * MS, 0, 10, KERNEL.switch(10, 1, 0), SLEEPING,
                           period=20 * MS) for ms in (0, 50, 100)]
    stacks = folded(perf.file([perf.target(-1), *records]), "--off")
    assert stacks == {"task10;do_nanosleep;schedule": 60 * MS}


def test_tids_of_a_pid_namespace_become_the_kernels():
    records = [PERF.target(3), PERF.sample("cpu-clock", START, 0, 3),
               PERF.sample(SWITCH, START + MS, 0, 3, KERNEL.switch(10, 1, 0)), switch_record(5, 3)]
    assert times(PERF.file(records)) == {"running": 1, "sleep": 4}
    assert 3 not in [thread["tid"] for thread in threads(PERF.file(records))]


def test_frames_follow_the_mappings_of_their_moment():
    def mmap(time, path):
        body = KERNEL.pack("iiQQQ", 10, 10, 0x5000, 0x1000, 0x200) + path + b"\0"
        return PERF.side(MMAP, body, time, 0, 10, misc=2)

    samples = [PERF.sample("cpu-clock", START + ms * MS, 0, 10, chain=[CONTEXT_USER, 0x5010],
                           period=ms * MS) for ms in (1, 3)]
    records = [*samples, mmap(START + 2 * MS, b"/no/second"), mmap(0, b"/no/first"),
               PERF.comm(10, "app")]
    assert folded(PERF.file(records), "--on") == {"app;first+0x210": MS, "app;second+0x210": 3 * MS}


@pytest.mark.parametrize("summed, expected", [(5, 5), (8, 8)])
def test_perfs_closing_sum_of_losses_is_not_added_twice(summed, expected):
    records = [*story_records(PERF),
               PERF.side(LOST, KERNEL.pack("QQ", 1, 5), START + 411 * MS - 1, 0, 0),
               PERF.side(LOST_SAMPLES, KERNEL.pack("Q", summed), 0, 0, 0)]
    assert info(PERF.file(records))["quality"]["lost_events"] == expected
    assert times(PERF.file(records))["unknown"] >= 400


def test_the_launched_command_is_the_focus():
    data = PERF.file([PERF.comm(12, "perf-exec"), *story_records(PERF)])
    assert run_json("report", "-", input=data)["focus"]["name"] == "task12"


def test_a_file_with_no_data_size_is_read():
    data = without_data_size(PERF.file(story_records(PERF)))
    assert times(data) == STORY_TIMES
    assert "killed" in info(data)["quality"]["warnings"][0]


def test_a_killed_perf_leaves_switches_but_no_descriptions():
    whole = zstd((REAL / "one-cpu.data.zst").read_bytes(), "-d")
    killed = info(without_data_size(whole)[:data_end(whole)])
    text = zstd((REAL / "one-cpu.txt.zst").read_bytes(), "-d")
    assert killed["samples"] == text.count(b" sched:sched_")
    assert killed["events"]["sched_switch"] == text.count(b" sched:sched_switch:")
    assert killed["capabilities"]["switches"] and not killed["capabilities"]["wakeups"]


def test_an_unusual_layout_is_not_guessed_at():
    perf = Perf(Kernel(extra=", int common_padding"), [SWITCH, WAKING])
    whole = perf.file(story_records(perf))
    assert not info(whole[:data_end(whole)])["capabilities"]["switches"]


def test_a_cut_pipe_gives_the_records_before_the_cut():
    summary = info(PERF.pipe(story_records(PERF))[:-1])
    assert summary["samples"] == len(story(KERNEL)) - 1
    assert summary["quality"]["truncated"]


def test_a_sample_that_lies_is_skipped():
    honest = PERF.sample("cpu-clock", START, 0, 10, chain=[0xabcd])
    lying = honest.replace(KERNEL.pack("QQ", 1, 0xabcd), KERNEL.pack("QQ", 1 << 61, 0xabcd))
    data = PERF.file([lying, *story_records(PERF)])
    assert times(data) == STORY_TIMES
    assert info(data)["quality"]["malformed"] == 1


@pytest.mark.parametrize("compressed", [False, True])
def test_a_file_cut_anywhere_says_so(compressed):
    records = story_records(PERF)
    data = PERF.file(PERF.compressed(records, 81) if compressed else records)
    for size in [*range(8, data_end(data) + 40, 67), data_end(data), len(data) - 1]:
        assert_damage_is_told(data[:size])


@pytest.mark.parametrize("mode", [Perf.file, Perf.pipe])
def test_lying_sizes_never_crash(mode):
    data = mode(PERF, story_records(PERF))
    chance = random.Random(1)
    for at in [*range(8, 72, 8), *chance.sample(range(0, len(data), 4), 25)]:
        lie = chance.choice([b"\xff" * 8, b"\xff\xff\xff\x7f" + bytes(4), bytes(8)])
        run("info", "-", input=data[:at] + lie + data[at + 8:], status=None, timeout=30)


@pytest.mark.parametrize("name", ["system", "switch-records", "command"])
def test_real_files_hold_the_two_sleeps(name):
    found = run_json("threads", REAL / f"{name}.data.zst")["threads"]
    assert len({thread["tid"] for thread in found}) == len(found)
    sleeps = [thread for thread in found if thread["name"] == "sleep"]
    assert len(sleeps) == 2
    text = zstd((REAL / f"{name}.txt.zst").read_bytes(), "-d").decode()
    for thread in sleeps:
        # Without sched_switch, waits for the lab's disk are sleep too.
        assert 49 * MS < thread["sleep_ns"] < (65 if name == "switch-records" else 52) * MS
        entries = re.findall(rf" {thread['tid']} .*PERF_RECORD_SWITCH\w* IN", text)
        assert thread["switch_ins"] == len(entries)


def test_a_recording_of_one_cpu_says_so():
    quality = run_json("threads", REAL / "one-cpu.data.zst")["quality"]
    assert quality["unrecorded_cpus"] == 1 and "only 1 of 2 CPUs" in quality["warnings"][0]


@needs_shared
@pytest.mark.parametrize("name", [
    "lock-behind-disk-perf", "lock-behind-disk-perf-pipe", "lock-behind-disk-perf-z", "lossy-perf",
    "names-perf", "pipeline-perf", "runqueue-perf-sched", "sleep-compute-dwarf",
    "sleep-compute-libc", "sleep-compute-stat"])
def test_shared_files_agree_with_their_text(name):
    [text] = PROCESS.glob(f"{name}.script.txt*")
    assert_same_threads(PROCESS / f"{name}.data", text, rounding_ns=1000)


@needs_shared
def test_text_that_perf_left_out_of_order_agrees_but_for_that_event():
    assert_same_threads(PROCESS / "sleep-compute-fp.data",
                        PROCESS / "sleep-compute-fp.script.txt.zst", rounding_ns=12_000)


@needs_shared
def test_the_stat_sleep_recipe_gives_the_naps_raw_or_injected():
    def nap(name):
        stacks = folded((PROCESS / name).read_bytes(), "--off", "--symfs", PROCESS / "symbols")
        return sum(ns for stack, ns in stacks.items() if ";nap;" in stack)

    measured = truth("sleep-compute-stat.data")["nap.wall"]
    assert nap("sleep-compute-stat.data") == pytest.approx(measured, rel=0.03)
    assert nap("sleep-compute-stat.injected.data") == pytest.approx(measured, rel=0.03)


@needs_shared
def test_simpleperf_brings_its_own_symbols():
    data = (SHARED / "traces/public/perf-data/simpleperf-offcpu-arm64-4.19.data").read_bytes()
    waits = " ".join(folded(data, "--off"))
    assert "android.app.ActivityThread.main" in waits and "__epoll_pwait" in waits
