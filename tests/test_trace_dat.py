"""trace.dat: files made up here, real ones from lab/formats, and the shared ones."""
import random
import re
import shutil
import subprocess

import pytest

from binary_files import (MS, PAGE, raw_page, ring_entry, ring_page, ring_pages, trace_dat_6,
                          trace_dat_7, zstd)
from binary_support import (START, STORY_TIMES, assert_damage_is_told, assert_same_threads, folded,
                            info, story, threads, times)
from support import DATA, SHARED, needs_shared, read_tsv, run, run_json
from tracepoints import KALLSYMS, OLD_STATES, Kernel

REAL = DATA / "binary"
KERNEL = Kernel()


def cpus_of(kernel, steps):
    return [ring_pages(kernel, [(time, record) for time, on, _, _, record in steps if on == cpu])
            for cpu in (0, 1)]


def story_file(kernel=KERNEL, codec=None, clock="local", **options):
    cpus = cpus_of(kernel, story(kernel))
    if codec:
        return trace_dat_7(kernel, {"": (clock, cpus)}, codec, **options)
    return trace_dat_6(kernel, cpus, clock=clock, **options)


def ping_pong(rounds):
    """Tasks 10 and 11 take turns of 1 ms on CPU 0."""
    return [(START + turn * MS, KERNEL.switch(11 - turn % 2, 0, 10 + turn % 2))
            for turn in range(2 * rounds + 1)]


@pytest.mark.parametrize("codec", [None, "none", "zstd", "zlib"])
@pytest.mark.parametrize("long_size", [4, 8])
@pytest.mark.parametrize("order", "<>")
def test_every_container_tells_the_same_story(order, long_size, codec):
    assert times(story_file(Kernel(order, long_size), codec)) == STORY_TIMES


@pytest.mark.skipif(not shutil.which("trace-cmd"), reason="needs trace-cmd")
@pytest.mark.parametrize("order, long_size, codec", [(">", 4, None), (">", 8, "zstd")])
def test_trace_cmd_reads_the_made_up_files_alike(tmp_path, order, long_size, codec):
    path = tmp_path / "trace.dat"
    path.write_bytes(story_file(Kernel(order, long_size), codec))
    report = subprocess.run(["trace-cmd", "report", "-R", path], capture_output=True, check=True)
    assert times(report.stdout) == STORY_TIMES


def test_offsets_come_from_the_description():
    kernel = Kernel(extra=", unsigned char common_preempt_lazy_count, int common_padding")
    assert times(story_file(kernel)) == STORY_TIMES


@pytest.mark.parametrize("states, number, expected", [
    (OLD_STATES, 130, "blocked"), (OLD_STATES, 1026, "sleep"), (OLD_STATES, 4096, "preempted"),
    (OLD_STATES, 512, "sleep"), (OLD_STATES, 64, None), (KERNEL.states, 64, "sleep"),
    (KERNEL.states, 128, "sleep"), (KERNEL.states, 256, "preempted"), (KERNEL.states, 32, None)])
def test_prev_state_means_what_the_description_says(states, number, expected):
    kernel = Kernel(states=states)
    page = ring_page(kernel, [(START, kernel.switch(0, 0, 10)),
                              (START + MS, kernel.switch(10, number, 11)),
                              (START + 3 * MS, kernel.runtime(11))])
    after = {expected: 2} if expected else {}
    assert times(trace_dat_6(kernel, [page])) == {"running": 1, **after}


def test_long_records_padding_and_absolute_stamps():
    later = START + 300_000 * MS
    entries = [ring_entry(KERNEL, 0, 0, KERNEL.pack("I", 204)
                          + KERNEL.switch(0, 0, 10).ljust(200, b"\0")),
               ring_entry(KERNEL, 29, MS, KERNEL.pack("I", 12) + b"discard!"),
               ring_entry(KERNEL, 16, MS, KERNEL.switch(10, 1, 0)),
               ring_entry(KERNEL, 31, later % (1 << 27), KERNEL.pack("I", later >> 27)),
               ring_entry(KERNEL, 16, 0, KERNEL.switch(0, 0, 10)),
               ring_entry(KERNEL, 29, 0, b"the rest is padding.")]
    data = trace_dat_6(KERNEL, [raw_page(KERNEL, START, b"".join(entries))])
    assert times(data) == {"running": 2, "sleep": 299_998}
    assert info(data)["quality"]["malformed"] == 0


@pytest.mark.parametrize("lost, count", [(17, 17), (True, None)])
def test_a_loss_lasts_until_the_cpus_next_record(lost, count):
    pages = (ring_page(KERNEL, [(START, KERNEL.switch(0, 0, 10)),
                                (START + MS, KERNEL.switch(10, 1, 0))])
             + ring_page(KERNEL, [(START + 9 * MS, KERNEL.switch(0, 0, 10)),
                                  (START + 10 * MS, KERNEL.runtime(10))], lost))
    data = trace_dat_6(KERNEL, [pages])
    assert times(data) == {"running": 2, "unknown": 8}
    quality = info(data)["quality"]
    assert (quality["gaps"], quality["lost_events"]) == (1, count)


def test_events_dropped_without_a_mark_are_counted():
    data = story_file(options=[(2, b"CPU: 0\noverrun: 0\ndropped events: 12\n\0")])
    assert info(data)["quality"]["lost_events"] == 12
    run("info", "-", "--strict", input=data, status=1)


def test_an_event_in_two_instances_acts_once():
    steps = story(KERNEL)
    again = [(time + 300, *rest) for time, *rest in steps[:-1]]
    data = trace_dat_7(KERNEL, {"": ("local", cpus_of(KERNEL, steps)),
                                "again": ("local", cpus_of(KERNEL, again))})
    assert times(data) == STORY_TIMES
    assert info(data)["quality"]["missed_switches"] == 0


def test_an_instance_on_another_clock_is_left_out():
    other = [ring_page(KERNEL, [(7, KERNEL.switch(0, 0, 10))])]
    data = trace_dat_7(KERNEL, {"": ("mono", cpus_of(KERNEL, story(KERNEL))),
                                "odd": ("counter", other)})
    assert times(data) == STORY_TIMES
    quality = info(data)["quality"]
    assert quality["partly_read"] and "'odd' is left out" in quality["warnings"][0]


@pytest.mark.parametrize("codec", [None, "none"])
def test_ticks_are_refused_unless_they_can_be_converted(codec):
    assert "ticks" in run("threads", "-", input=story_file(codec=codec, clock="x86-tsc"),
                          status=1).err
    half = (14, KERNEL.pack("IIQ", 1 << 30, 31, 0))
    assert times(story_file(codec=codec, clock="x86-tsc", options=[half])) == {
        state: ms / 2 for state, ms in STORY_TIMES.items()}


def test_offsets_and_dates_move_the_clock():
    assert info(story_file(options=[(7, b"-1000\0")]))["start_ns"] == START - 1000
    dated = info(story_file(options=[(1, b"%#x\0" % (86400 * 10**6)), (99, b"not known")]))
    assert dated["started"] == "1970-01-02T00:00:05Z"


def test_a_guests_times_are_put_on_its_hosts_clock():
    drift = KERNEL.pack("I6Q", 2, START, START + 460 * MS, 1000, 1000 + 46 * MS, 1, 1)
    summary = info(story_file(options=[(12, KERNEL.pack("QII", 1, 1, 2) + drift * 2)]))
    assert (summary["start_ns"], summary["duration_ns"]) == (START + 1000, 506 * MS)


def test_saved_names_serve_only_for_want_of_others():
    page = ring_page(KERNEL, [(START, KERNEL.waking(20, 10)),
                              (START + MS, KERNEL.switch(0, 0, 10))])
    second = ring_page(KERNEL, [(START, KERNEL.waking(21, 12))])
    found = threads(trace_dat_6(KERNEL, [page, second], names=b"21 saved name\n10 outdated\n"))
    names = {thread["tid"]: thread["name"] for thread in found}
    assert (names[21], names[10]) == ("saved name", "task10")


@pytest.mark.parametrize("order, long_size", [("<", 8), (">", 4)])
def test_a_stack_belongs_to_the_record_before_it(order, long_size):
    kernel = Kernel(order, long_size)

    def stack(*names):
        addresses = [KALLSYMS[name] + 8 for name in names]
        return kernel.record("ftrace:kernel_stack", 10, len(names), (addresses + [1] * 4)[:4])

    records = [kernel.switch(0, 0, 10), kernel.switch(10, 1, 0), stack("schedule", "do_nanosleep"),
               kernel.switch(0, 0, 10), kernel.switch(10, 1, 0), kernel.runtime(10),
               stack("hrtimer_wakeup"), kernel.switch(0, 0, 10)]
    page = ring_page(kernel, [(START + at * MS, record) for at, record in enumerate(records)])
    stacks = folded(trace_dat_6(kernel, [page]), "--off")
    assert stacks["task10;do_nanosleep;schedule"] == 2 * MS
    assert not any("hrtimer_wakeup" in stack for stack in stacks)


def test_block_requests_give_bytes():
    requests = [(event, sectors, rwbs) for sectors, rwbs in
                [(8, b"RA"), (16, b"FWS"), (0, b"FF"), (64, b"D"), (1, b"WS")]
                for event in ("block:block_rq_issue", "block:block_rq_complete")]
    page = ring_page(KERNEL, [(START + at, KERNEL.record(event, 10, 8 << 20, at // 2, *request))
                              for at, (event, *request) in enumerate(requests)])
    assert info(trace_dat_6(KERNEL, [page]))["io"] == {"read_bytes": 4096, "write_bytes": 8704}


@pytest.mark.parametrize("codec", ["none", "zlib"])
def test_any_number_of_jobs_gives_the_same(codec):
    data = trace_dat_7(KERNEL, {"": ("local", [ring_pages(KERNEL, ping_pong(6000))])}, codec)
    assert threads(data, "--jobs", 1) == threads(data, "--jobs", 4)
    assert times(data) == {"running": 6000, "preempted": 6000}


def test_a_compressed_file_is_read():
    assert times(zstd(story_file())) == STORY_TIMES


def test_a_cut_version_6_gives_what_is_there():
    data = trace_dat_6(KERNEL, [ring_pages(KERNEL, ping_pong(100))])
    summary = info(data[:-3 * PAGE + 16 + 10 * 68 + 30])
    assert summary["events"] == {"sched_switch": 3 * 40 + 10}
    assert summary["quality"]["truncated"]


def test_a_cpu_that_is_cut_off_leaves_waits_unknown():
    result = times(story_file()[:-PAGE])
    assert "sleep" not in result and result["unknown"] >= STORY_TIMES["sleep"]


def test_a_damaged_page_costs_only_itself():
    data = bytearray(trace_dat_6(KERNEL, [ring_pages(KERNEL, ping_pong(100))]))
    data[-3 * PAGE + 8:-3 * PAGE + 12] = KERNEL.pack("I", 5000)
    summary = info(bytes(data))
    assert summary["events"] == {"sched_switch": 201 - 40}
    assert summary["quality"]["gaps"] == summary["quality"]["malformed"] == 1


@pytest.mark.parametrize("codec", [None, "zstd"])
def test_a_file_cut_anywhere_says_so(codec):
    data = story_file(codec=codec)
    for size in [*range(10, 60, 7), *range(60, len(data), len(data) // 25), len(data) - 1]:
        assert_damage_is_told(data[:size])


@pytest.mark.parametrize("codec", [None, "none", "zlib"])
def test_lying_sizes_never_crash(codec):
    data = story_file(codec=codec)
    numbers = [match.start() for match in re.finditer(rb"[^\0][\0-\x7f]\0\0", data)]
    chance = random.Random(1)
    for at in chance.sample(numbers, min(30, len(numbers))):
        lie = chance.choice([b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", bytes(4)])
        run("info", "-", input=data[:at] + lie + data[at + 4:], status=None, timeout=30)


def test_a_hostile_print_format_is_not_evaluated():
    data = story_file().replace(b"REC->prev_state", b"1 / 0 + (((((([")
    assert b"1 / 0" in data and times(data) == STORY_TIMES


def test_a_damaged_field_line_costs_only_that_field():
    assert times(story_file().replace(b"int overwrite", b"i\xfe\xff overwrite")) == STORY_TIMES


def test_overlapping_buffers_are_refused():
    data = trace_dat_6(KERNEL, [ring_pages(KERNEL, ping_pong(100)), bytes(0)])
    table = data.index(b"flyrecord\0") + 10
    data = data[:table + 16] + data[table:table + 16] + data[table + 32:]
    assert "overlaps" in run("info", "-", input=data, status=1).err


@pytest.mark.parametrize("old, new, message", [
    (b"tracing6", b"tracing9", "version '9'"), (b"flyrecord", b"latency  ", "latency tracer")])
def test_other_kinds_are_named(old, new, message):
    assert message in run("info", "-", input=story_file().replace(old, new), status=1).err


@pytest.mark.parametrize("name, text", [("stacks", "stacks"), ("instances", "instances"),
                                        ("instances-v6", "instances")])
def test_real_files_agree_with_their_reports(name, text):
    assert_same_threads(REAL / f"{name}.dat.zst", REAL / f"{text}.txt.zst", rounding_ns=0)


def test_real_stacks_hold_the_two_sleeps():
    stacks = folded((REAL / "stacks.dat.zst").read_bytes(), "--off")
    slept = sum(ns for stack, ns in stacks.items()
                if re.match(r"sleep;.*0x7f\w+;.*do_nanosleep;schedule", stack))
    assert slept == pytest.approx(100 * MS, rel=0.05)


def test_a_timer_in_another_instance_is_the_cause():
    causes = run_json("report", REAL / "instances.dat.zst", "--focus", "sleep")["causes"]
    assert sum(cause["ns"] for cause in causes if cause["kind"] == "timer") == pytest.approx(
        100 * MS, rel=0.05)


@needs_shared
def test_public_files_have_their_counts():
    rows = [row for row in read_tsv(SHARED / "traces/public/SOURCES.tsv")
            if row["file"].startswith(("trace-dat/", "perf-data/"))]
    assert len(rows) >= 14
    for row in rows:
        summary = run_json("info", SHARED / "traces/public" / row["file"])
        found = {"samples": summary["samples"] or 0, **summary["events"]}
        for name in ("sched_switch", "sched_waking", "sched_wakeup", "samples"):
            assert found.get(name, 0) == int(row[name]), (row["file"], name)
        assert not summary["quality"]["malformed"] and not summary["quality"]["truncated"]


@needs_shared
@pytest.mark.parametrize("name, text, rounding_ns", [
    ("process/lock-behind-disk.dat", "process/lock-behind-disk.report-t.txt", 0),
    ("process/lock-behind-disk.v6.dat", "process/lock-behind-disk.report-t.txt", 0),
    ("process/boot.dat", "process/boot.report.txt.zst", 1000),
    ("process/lossy.dat", "process/lossy.report.txt.zst", 1000),
    ("process/names.dat", "process/names.report.txt", 1000),
    *[(f"vm/{name}.dat", f"vm/{name}.txt.zst", 1000) for name in
      "disk-haltpoll disk-ipi disk-ipi-idle disk-quiet disk-timer mostly-idle noisy-neighbour "
      "two-disks two-vms two-vms-boot".split()]])
def test_shared_files_agree_with_their_text(name, text, rounding_ns):
    assert_same_threads(SHARED / "traces" / name, SHARED / "traces" / text, rounding_ns)


@needs_shared
def test_disk_io_has_its_bytes():
    assert run_json("info", SHARED / "traces/process/disk-io.dat")["io"] == {
        "read_bytes": 32 << 20, "write_bytes": 16 << 20}
