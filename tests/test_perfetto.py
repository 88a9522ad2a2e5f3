"""The reader of Perfetto's traces: one small trace for each rule, and then real ones."""
import zlib

import pytest

from binary_files import zstd
from binary_support import STORY_TIMES, folded, info, threads, times
from perfetto_files import (BLOCKED, HARDIRQ, MS, PREEMPTED, SLEEP, at, bundle, compact, encode,
                            event, field, mark, one_wait, switch, waking)
from support import DATA, SHARED, needs_shared, read_tsv, run, run_json

PUBLIC = SHARED / "traces" / "public"
PAIR = DATA / "perfetto" / "perfetto-pair"

# The story of binary_support.py.
PLAIN = [bundle(0, switch(0, 0, 0, 10), switch(10, 10, SLEEP, 0), switch(411, 0, 0, 10)),
         bundle(0, switch(416, 10, PREEMPTED, 12), switch(423, 12, SLEEP, 10),
                switch(428, 10, BLOCKED, 0), switch(450, 0, 0, 10), switch(460, 10, SLEEP, 0)),
         bundle(1, switch(0, 0, 0, 11), waking(410, 11, 10), waking(448, 11, 10))]
COMPACT = [bundle(0, compact([(0, 0, 10), (10, SLEEP, 0), (411, 0, 10)])),
           bundle(0, compact([(416, PREEMPTED, 12), (423, SLEEP, 10), (428, BLOCKED, 0),
                              (450, 0, 10), (460, SLEEP, 0)])),
           bundle(1, compact([(0, 0, 11)], [(410, 10, 0), (448, 10, 0)]))]
BUSY = bundle(0, switch(0, 0, 0, 10), switch(100, 10, SLEEP, 0))


def causes(data, *options):
    report = run_json("report", "-", *(options or ["--focus", "10"]), input=data)
    return {(cause["kind"], cause["name"]): cause["ns"] / MS for cause in report["causes"]}


def spans(data, pattern="*"):
    """The lengths of the whole spans, longest first."""
    [endpoint] = run_json("requests", "-", "--span", pattern, input=data)["endpoints"]
    assert endpoint["count"] == len(endpoint["slowest"])
    return [each["ns"] / MS for each in endpoint["slowest"]]


def warnings(data):
    return " ".join(info(data)["quality"]["warnings"])


@pytest.mark.parametrize("packets", [PLAIN, COMPACT, [PLAIN[0], *COMPACT[1:]], PLAIN[::-1],
                                     [COMPACT[2], *COMPACT[:2]]])
def test_bundles_of_either_form_in_any_order(packets):
    data = encode(*packets)
    assert times(data) == STORY_TIMES
    assert causes(data)["cpu", "waker"] == 420
    assert info(data)["events"] == {"sched_switch": 9, "sched_waking": 2}


@pytest.mark.parametrize("number, compress", [(50, zlib.compress), (133, zstd)])
def test_compressed_packets(number, compress):
    packed = field(1, field(number, compress(encode(*COMPACT[:2]))))
    assert times(packed + encode(COMPACT[2])) == STORY_TIMES


def test_unknown_fields_and_packets_are_skipped():
    fixed = b"\xf9\x7f" + bytes(8) + b"\xfd\x7f" + bytes(4)
    unknown = field(1, field(10, 1) + field(9000, b"\xff\xff") + field(9001, 7) + fixed)
    strange_event = field(1, field(1, field(2, field(1, at(5)) + field(9000, b"\xff"))))
    data = unknown + encode(*PLAIN) + strange_event
    assert times(data) == STORY_TIMES
    assert not warnings(data) and info(data)["events"]["ftrace_event_9000"] == 1


def test_a_compact_waking_in_an_interrupt_is_not_the_running_threads():
    data = encode(one_wait(SLEEP), bundle(1, compact([(0, 0, 11)], [(30, 10, HARDIRQ)])))
    assert causes(data)["interrupt", "<unnamed>"] == 20


def test_an_interrupt_is_named():
    data = encode(one_wait(SLEEP, event(30, 0, "irq_handler_entry { irq: 7 name: 'touch' }"),
                           waking(30, 0, 10, HARDIRQ), event(30, 0, "irq_handler_exit { irq: 7 }")))
    assert causes(data)["interrupt", "touch"] == 20


@pytest.mark.parametrize("function, kind", [("hrtimer_wakeup", "timer"),
                                            ("null_cmd_timer_expired", "disk")])
def test_a_timers_function_is_interned(function, kind):
    wait = one_wait(BLOCKED, event(30, 0, "hrtimer_expire_entry { function: 3 }"),
                    waking(30, 0, 10, HARDIRQ), event(30, 0, "hrtimer_expire_exit {}"))
    data = encode(f"{wait} interned_data {{ kernel_symbols {{ iid: 3 str: '{function}' }} }}")
    assert next(iter(causes(data)))[0] == kind


def test_an_unnamed_timer_that_ends_a_blocked_wait_may_be_a_devices():
    def cause(state):
        return next(iter(causes(encode(one_wait(
            state, event(30, 0, "hrtimer_expire_entry { function: 3 }"),
            waking(30, 0, 10, HARDIRQ), event(30, 0, "hrtimer_expire_exit {}"))))))

    assert (cause(SLEEP), cause(BLOCKED)) == (("timer", "app"), ("interrupt", "hrtimer"))


def test_advice_is_in_perfettos_terms():
    data = encode(one_wait(SLEEP, waking(30, 0, 10, HARDIRQ)))
    advice = [each["record"] for each in run_json("report", "-", "-f", 10, input=data)["advice"]]
    assert "irq/*" in advice and not any(each.startswith("-") for each in advice)


def test_a_disks_number_is_that_of_user_space():
    request = f"{{ dev: {259 << 8 | 2} sector: 64 nr_sector: 8 rwbs: 'R' }}"
    data = encode(one_wait(BLOCKED, event(9, 10, f"block_rq_issue {request}"),
                           event(30, 0, f"block_rq_complete {request}", HARDIRQ),
                           waking(30, 0, 10, HARDIRQ)))
    assert causes(data)["disk", "259:2"] == 20


@pytest.mark.parametrize("ms, tid", [(30, 0), (10, 10)], ids=["at the wake-up", "at the switch"])
def test_a_blocked_reason_gives_io_and_the_function(ms, tid):
    reason = event(ms, tid, "sched_blocked_reason { pid: 10 io_wait: 1 caller: 1 }")
    wait = one_wait(BLOCKED, waking(30, 0, 10, HARDIRQ), reason)
    data = encode(wait + " interned_data { kernel_symbols { iid: 1 str: 'folio_wait_bit' } }")
    assert times(data) == {"running": 17, "runnable": 3, "blocked": 20}
    assert causes(data)["disk", "<unnamed>"] == 20
    assert folded(data, "--off")["app;folio_wait_bit"] == 20 * MS


def test_a_generic_event_names_its_fields():
    def vector(name):
        return event(30, 0, f"generic {{ event_name: '{name}' "
                     "field { name: 'vector' int_value: 242 } }")

    data = encode(one_wait(SLEEP, vector("kvm_posted_intr_entry"), waking(30, 0, 10, HARDIRQ),
                           vector("kvm_posted_intr_exit")))
    assert causes(data)["interrupt", "kvm_posted_intr"] == 20


def test_a_generic_event_that_a_bundle_describes():
    def described(number, name):
        message = field(1, name) + field(2, field(1, b"vector") + field(3, 4))
        return field(11, field(1, number) + field(2, message))

    def happens(number, ms):
        return field(2, field(1, at(ms)) + field(number, field(4, 242)))

    own = field(1, field(1, described(65536, b"thermal_entry") + described(65537, b"thermal_exit")
                         + happens(65536, 29) + happens(65537, 31)))
    data = encode(one_wait(SLEEP, waking(30, 0, 10, HARDIRQ))) + own
    assert causes(data)["interrupt", "thermal"] == 20


def test_kvm_exits_of_arm64():
    trap, wait_for_interrupt = 2, 1
    data = encode(bundle(0, switch(0, 0, 0, 10), event(1, 10, "kvm_entry {}"),
                         event(6, 10, f"kvm_exit {{ ret: {trap} esr_ec: {wait_for_interrupt} }}"),
                         event(8, 10, "kvm_entry {}"), switch(10, 10, SLEEP, 0)))
    assert "WFx" in run("vcpu", "-i", "-", "--exits", input=data).out


def test_a_process_tree_names_a_package_and_its_threads():
    tree = """process_tree {
        processes { pid: 10 cmdline: 'com.example.shop.checkout' }
        threads { tid: 11 tgid: 10 name: 'RenderThread' } }"""
    data = encode(tree, PLAIN[2], *PLAIN[:2])
    assert {each["tid"]: each["pid"] for each in threads(data)} == {10: 10, 11: 10, 12: None}
    report = run_json("report", "-", "--focus", "com.example.shop.checkout", input=data)
    assert report["focus"]["name"] == "com.example.shop.checkout"


def test_atrace_marks_nest_and_may_cross_threads():
    data = encode(bundle(0, switch(0, 0, 0, 10), mark(1, 10, "B|10|frame"),
                         mark(2, 10, "B|10|draw"), mark(3, 10, "C|10|heap|5"), mark(4, 10, "E|10"),
                         mark(5, 10, "S|10|launch|7"), mark(9, 10, "E"), mark(10, 10, "E"),
                         switch(11, 10, SLEEP, 11), mark(25, 11, "F|10|launch|7"),
                         mark(26, 11, "B|10|never ends"), switch(30, 11, SLEEP, 0)))
    assert spans(data) == [20, 8, 2]
    assert causes(data, "--span", "frame") == {("cpu", "app"): 8}


def test_a_wrong_span_gets_those_with_most_time():
    frames = [mark(ms, 10, text) for i in (1, 2)
              for ms, text in [(10 * i, f"B|10|frame {i}"), (10 * i + 4, "E|10")]]
    error = run("report", "-", "--span", "x", input=encode(BUSY, bundle(0, *frames)), status=1).err
    assert error.split()[-5:] == ["ms", "in", "2", "frame", "*"] and "8.00 ms" in error


def test_a_drivers_marks():
    data = encode(BUSY, bundle(0, event(1, 10, "dpu_tracing_mark_write { type: 66 name: 'flip' }"),
                               event(2, 10, "dpu_tracing_mark_write { type: 67 name: 'count' }"),
                               event(5, 10, "dpu_tracing_mark_write { type: 69 }")))
    assert spans(data, "flip") == [4]


WRITER = "trusted_packet_sequence_id: 2"
THREAD_TRACK = f"""{WRITER} sequence_flags: 1
    trace_packet_defaults {{ track_event_defaults {{ track_uuid: 5 }} }}
    interned_data {{ event_names {{ iid: 1 name: 'task' }} }}
    track_descriptor {{ uuid: 5 thread {{ pid: 10 tid: 10 }} }}"""


def begin(time, more=""):
    return (f"{WRITER} timestamp: {time} sequence_flags: 2 {more} "
            "track_event { type: TYPE_SLICE_BEGIN name_iid: 1 }")


def end(time, more=""):
    return (f"{WRITER} timestamp: {time} sequence_flags: 2 {more} "
            "track_event { type: TYPE_SLICE_END }")


def test_slices_on_a_threads_track():
    data = encode(THREAD_TRACK, begin(at(10)), begin(at(11)), end(at(14)), end(at(30)), BUSY)
    assert spans(data, "task") == [20, 3]


SANDBOXED = f"""{WRITER} sequence_flags: 1 trusted_pid: 11
    trace_packet_defaults {{ track_event_defaults {{ track_uuid: 5 }} }}
    interned_data {{ event_names {{ iid: 1 name: 'task' }} }}
    track_descriptor {{ uuid: 5 thread {{ pid: 1 tid: 12 thread_name: 'inner' }} %s }}"""
THEN_HOG = bundle(0, switch(0, 0, 0, 10), switch(50, 10, SLEEP, 12), switch(100, 12, SLEEP, 0))


def test_a_track_in_a_pid_namespace_goes_to_the_true_thread():
    tree = "process_tree { processes { pid: 11 nspid: 1 } threads { tid: 10 tgid: 11 nstid: 12 } }"
    data = encode(SANDBOXED % "", begin(at(10)), end(at(30)), THEN_HOG, tree)
    assert run_json("report", "-", "--span", "task", input=data)["focus"]["tid"] == 10
    assert {each["tid"]: each["pid"] for each in threads(data)} == {10: 11, 12: None}


def test_a_sandboxed_track_with_no_true_tid_is_left_out():
    data = encode(SANDBOXED % "chrome_thread { is_sandboxed_tid: true }", begin(at(10)),
                  end(at(30)), THEN_HOG)
    assert "no spans" in run("report", "-", "--span", "task", input=data, status=1).err
    assert "linux.process_stats" in warnings(data)


def test_a_trace_without_ftrace_says_what_to_add():
    data = encode(THREAD_TRACK, begin(at(10)), end(at(30)))
    assert "linux.ftrace" in run("threads", "-", input=data, status=1).err


def test_slices_on_an_incremental_clock_of_microseconds():
    snapshot = f"""{WRITER} clock_snapshot {{
        clocks {{ clock_id: 6 timestamp: {at(20)} }}
        clocks {{ clock_id: 64 timestamp: 777 is_incremental: true unit_multiplier_ns: 1000 }} }}"""
    own = "timestamp_clock_id: 64"
    data = encode(THREAD_TRACK, snapshot, begin(5000, own), end(3000, own), BUSY)
    [span] = run_json("requests", "-", "--span", "task", input=data)["endpoints"][0]["slowest"]
    assert (span["start_ns"], span["ns"]) == (at(25), 3 * MS)


def test_ftrace_on_another_clock_is_put_on_the_boot_clock():
    shifted = bundle(0, "ftrace_clock: FTRACE_CLOCK_GLOBAL ftrace_timestamp: 1",
                     f"boot_timestamp: {1 + 1000 * MS}", switch(0, 0, 0, 10),
                     switch(100, 10, SLEEP, 0))
    data = encode(THREAD_TRACK, begin(at(1010)), end(at(1030)), shifted)
    assert causes(data, "--span", "task") == {("cpu", "app"): 20}


def test_packets_that_need_lost_state_are_skipped():
    data = encode(THREAD_TRACK, begin(at(1)), end(at(3)), begin(at(10)),
                  end(at(90), "previous_packet_dropped: 1"), THREAD_TRACK, begin(at(92)),
                  end(at(95)), BUSY)
    assert spans(data) == [3, 2]
    assert warnings(data)


def test_samples_have_interned_stacks():
    state = f"""{WRITER} sequence_flags: 1
        trace_packet_defaults {{ perf_sample_defaults {{ timebase {{ frequency: 100 }} }} }}
        interned_data {{
            callstacks {{ iid: 1 frame_ids: [1, 2] }} callstacks {{ iid: 2 frame_ids: [1, 3] }}
            frames {{ iid: 1 function_name_id: 1 mapping_id: 1 }}
            frames {{ iid: 2 function_name_id: 2 mapping_id: 1 }}
            frames {{ iid: 3 mapping_id: 1 rel_pc: 0x1f0 }}
            mappings {{ iid: 1 path_string_ids: [1, 2] }}
            mapping_paths {{ iid: 1 str: 'system' }} mapping_paths {{ iid: 2 str: 'libui.so' }}
            function_names {{ iid: 1 str: 'main' }} function_names {{ iid: 2 str: '_ZN2ui4drawEv' }}
        }}"""
    samples = [f"{WRITER} timestamp: {at(5 + 10 * i)} sequence_flags: 2 perf_sample {{ cpu: 0 "
               f"pid: 10 tid: 10 callstack_iid: {1 + (i < 3)} }}" for i in range(10)]
    assert folded(encode(state, *samples, BUSY)) == {"app;main;ui::draw": 70 * MS,
                                                     "app;main;libui.so+0x1f0": 30 * MS}


def test_a_loss_makes_time_unknown_and_is_counted():
    def stats(phase, count):
        return f"ftrace_stats {{ phase: {phase} cpu_stats {{ overrun: {count} }} }}"

    data = encode(stats("START_OF_TRACE", 5), bundle(0, switch(0, 0, 0, 10), mark(10, 10, "x")),
                  bundle(0, "lost_events: true", switch(40, 12, SLEEP, 10),
                         switch(50, 10, SLEEP, 0)), stats("END_OF_TRACE", 47))
    assert times(data)["unknown"] >= 30 and times(data)["running"] <= 20
    assert info(data)["quality"]["lost_events"] == 42
    run("threads", "-", "--strict", input=data, status=1)


def test_after_the_buffer_wrapped_it_starts_where_every_cpu_has_data():
    data = encode(bundle(0, f"previous_bundle_end_timestamp: {at(-1)}", switch(0, 0, 0, 10),
                         switch(60, 10, SLEEP, 12), switch(100, 12, SLEEP, 0)),
                  bundle(1, f"previous_bundle_end_timestamp: {at(50)}", switch(55, 0, 0, 11)),
                  "trace_stats { buffer_stats { chunks_overwritten: 9 } }")
    assert info(data)["duration_ns"] == 45 * MS
    assert "wrapped, so the first 50.0 ms" in warnings(data)


def test_a_full_buffer_is_told():
    stats = "trace_stats { buffer_stats { chunks_discarded: 1 } }"
    assert "size_kb" in warnings(encode(BUSY, stats))


def test_events_from_before_tracing_started_are_left_out():
    started = f"timestamp: {at(0)} service_event {{ tracing_started: true }}"
    data = encode(started, bundle(0, switch(-900, 0, 0, 12)), BUSY)
    assert info(data)["duration_ns"] == 100 * MS


def test_another_machines_packets_are_left_out():
    data = encode(*PLAIN, bundle(0, switch(5, 10, SLEEP, 12)) + " machine_id: 77")
    assert times(data) == STORY_TIMES and "machine 77" in warnings(data)


def test_a_cut_trace_gives_what_it_holds_and_the_offset():
    whole, last = encode(PLAIN[0], PLAIN[2]), encode(PLAIN[1])
    for kept in 1, 2, len(last) // 2, len(last) - 1:
        result = info(whole + last[:kept])
        assert result["events"]["sched_switch"] == 4 and result["quality"]["truncated"]
        assert f"byte {len(whole)}: it is cut off" in result["quality"]["warnings"][0]


def test_packets_after_damage_are_found_again():
    before = encode(PLAIN[0])
    data = before + b"\xff\x0a\x03damage" + encode(*PLAIN[1:])
    assert info(data)["events"]["sched_switch"] == 9
    assert f"at byte {len(before)}" in warnings(data)


def test_compact_columns_of_unequal_length():
    damaged = COMPACT[0].replace("switch_next_pid: [10, 0, 10]", "switch_next_pid: [10]")
    assert "damaged ftrace event" in warnings(encode(damaged))


def test_the_limit_on_inflated_size():
    start = encode(BUSY)
    data = start + field(1, field(50, zlib.compress(bytes(65 << 20), 1)))
    assert f"byte {len(start)}: a compressed packet inflates past the limit of 64 MiB" in run(
        "info", "-", input=data, status=1).err


def test_compressed_packets_do_not_nest():
    inner = encode(PLAIN[0])
    for _ in range(2):
        inner = field(1, field(50, zlib.compress(inner)))
    assert info(encode(BUSY) + inner)["events"] == {"sched_switch": 2}


def test_tracks_that_are_their_own_parents():
    loop = [f"track_descriptor {{ uuid: {a} parent_uuid: {b} }}" for a, b in [(1, 2), (2, 1)]]
    slices = [f"timestamp: {at(ms)} track_event {{ type: TYPE_SLICE_{kind} track_uuid: 1 }}"
              for ms, kind in [(1, "BEGIN"), (2, "END")]]
    assert times(encode(*loop, *slices, BUSY)) == {"running": 100}


@pytest.mark.parametrize("name", ["vm/disk-timer.dat", "process/parallel-build.txt.zst"])
def test_our_own_export_reads_back(name):
    def table(threads):
        return sorted((each for each in threads if each["running_ns"]),
                      key=lambda each: (each["tid"], each["start_ns"]))

    exported = run("export", DATA / name, "--format", "perfetto").stdout
    before, after = table(run_json("threads", DATA / name)["threads"]), table(threads(exported))
    assert [each["tid"] for each in before] == [each["tid"] for each in after]
    for one, other in zip(before, after):
        for state in "running", "runnable", "preempted", "sleep", "blocked":
            assert other[f"{state}_ns"] == pytest.approx(one[f"{state}_ns"], abs=1000), (one, state)


@pytest.mark.parametrize("ending", ["pftrace", "systrace"])
def test_one_run_gives_one_verdict_in_each_format(ending):
    """The guest made 100 reads of a disk that takes 30 ms, and ran 3.32 s faster without that."""
    report = run_json("report", f"{PAIR}.{ending}.zst")
    first = report["causes"][0]
    assert (first["kind"], first["name"]) == ("device", "virtio-blk-io")
    assert first["ns"] == pytest.approx(3320 * MS, rel=0.03)
    assert [cause["name"] for cause in report["causes"] if cause["kind"] == "device"] == [
        "virtio-blk-io"]
    assert not report["quality"]["warnings"]
    assert "rate limit" not in report["verdict"]


def test_perfettos_own_conversion_to_text_gives_the_same_times():
    binary, text = ({each["tid"]: each for each in run_json("threads", path)["threads"]}
                    for path in (f"{PAIR}.pftrace.zst", f"{PAIR}.systrace.zst"))
    assert binary.keys() == text.keys()
    for tid, thread in binary.items():
        for state in "running", "sleep", "blocked":
            assert text[tid][f"{state}_ns"] == pytest.approx(thread[f"{state}_ns"], abs=5 * MS)


@needs_shared
def test_the_same_run_from_trace_cmd():
    def device(path):
        return run_json("report", path)["causes"][0]

    ours, theirs = device(f"{PAIR}.pftrace.zst"), device(
        SHARED / "traces" / "vm-kinds" / "perfetto-pair.dat.zst")
    assert (ours["kind"], ours["name"]) == (theirs["kind"], theirs["name"])
    assert ours["ns"] == pytest.approx(theirs["ns"], rel=0.01)


PUBLIC_TRACES = ["api32-startup-warm", "ms-cpu-sampling", "ms-test"]


@needs_shared
@pytest.mark.parametrize("name", [*PUBLIC_TRACES, "systing"])
def test_public_traces_have_their_counts(name):
    path = PUBLIC / "perfetto" / f"{name}.pftrace"
    [row] = [row for row in read_tsv(PUBLIC / "SOURCES.tsv") if row["file"].endswith(path.name)]
    found = run_json("info", path)
    for kind in "sched_switch", "sched_waking", "sched_wakeup":
        assert found["events"].get(kind, 0) == int(row[kind])
    assert (found["samples"] or 0) == int(row["samples"])


@needs_shared
@pytest.mark.parametrize("name", [*PUBLIC_TRACES, pytest.param("systing", marks=pytest.mark.xfail(
    strict=True, reason="up to 61% less: switches are missing from it, and the trace processor "
    "then counts a thread on several CPUs at once"))])
def test_public_traces_have_the_times_of_perfettos_trace_processor(name):
    path = PUBLIC / "perfetto" / f"{name}.pftrace"
    ours = run_json("threads", path)["threads"]
    expected = [row for row in read_tsv(path.parent / "running.tsv") if row["file"] == path.name]
    assert len(expected) == 10
    for row in expected:
        running = sum(each["running_ns"] for each in ours if each["tid"] == int(row["tid"]))
        assert running == pytest.approx(int(row["running_ns"]), rel=0.01), row
