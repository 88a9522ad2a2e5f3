"""`whywait export --format perfetto`, read back by the rules of Perfetto's importer."""
from collections import Counter

import pytest

from perfetto_reader import Importer, decode, slices
from sketch import MS, Sketch
from support import DATA, SHARED, needs_shared, run, run_json

START = 100_000 * MS  # of a Sketch
PROCESS = SHARED / "traces" / "process"


def export(trace, *options):
    source = dict(input=str(trace)) if isinstance(trace, Sketch) else {}
    return decode(run("export", "-" if source else trace, "--format", "perfetto", *options,
                      **source).stdout)


def read_back(sketch, end, reverse_ties=False):
    threads = Importer(export(sketch), reverse_ties).finish(START + end * MS)
    return {thread.name: thread for thread in threads}


def assert_same_times(trace, *options):
    expected = run_json("threads", trace, *options)["threads"]
    importer = Importer(export(trace, *options))
    ours = {}
    for thread in importer.threads:
        ours.setdefault(thread.tid, []).append(thread)
    assert len(expected) > 3
    for thread in sorted(expected, key=lambda thread: thread["start_ns"]):
        if thread["tid"] not in ours:
            assert thread["running_ns"] == thread["runnable_ns"] == 0
            continue
        found = ours[thread["tid"]].pop(0)
        slack = 2 * len(found.wakers) + 2  # nanoseconds by which ties were broken
        last_state = found.state
        found.enter(None, found.since)
        assert found.ns["running"] == pytest.approx(thread["running_ns"], abs=slack), thread
        if thread["unknown_ns"] or options:
            continue
        # Perfetto leaves a thread's last state open.
        missing = {state: thread[f"{state}_ns"] - found.ns[state]
                   for state in ("runnable", "preempted", "sleep", "blocked")}
        assert missing.pop(last_state, 0) >= -slack
        assert all(abs(ns) <= slack for ns in missing.values()), (thread, missing)


@pytest.mark.parametrize("trace, options", [
    (DATA / "vm" / "disk-timer.dat", []),
    (DATA / "vm" / "disk-timer.dat", ["--from", "1s", "--to", "2.5s"]),
    (DATA / "process" / "lock-behind-disk.txt.zst", []),
    (DATA / "process" / "parallel-build.txt.zst", []),
])
def test_switches_give_the_times_of_threads(trace, options):
    assert_same_times(trace, *options)


@needs_shared
@pytest.mark.parametrize("name", ["lock-behind-disk-perf.data", "lock-behind-disk.report.txt",
                                  "lossy.dat", "runqueue-perf-sched.data"])
def test_so_do_other_formats(name):
    assert_same_times(PROCESS / name)


def test_states_and_wakers():
    sketch = Sketch().run(0, 0, "reader").run(0, 1, "boss").run(2, 0, None, "D")
    sketch.disk_wakes(5, 1, "reader").run(6, 0, "reader").run(7, 0, "hog", "R+")
    sketch.run(11, 0, "reader", "S").run(12, 0, None, "S").wake(17, 1, "reader")
    reader = read_back(sketch.run(19, 0, "reader").end(20), 20)["reader"]
    del reader.ns[None]
    assert reader.ns == Counter(running=5 * MS, blocked=3 * MS, iowait=3 * MS, runnable=3 * MS,
                                preempted=4 * MS, sleep=5 * MS)
    assert reader.wakers == ["interrupt", sketch.tid("boss")]


@pytest.mark.parametrize("reverse_ties", [False, True])
def test_events_at_one_instant_survive_any_order(reverse_ties):
    sketch = Sketch().run(0, 0, "early").run(0, 1, "waker").run(0, 2, "mover").run(0, 3, "prompt")
    sketch.run(1, 3, None, "S")
    sketch.wake(2, 1, "early").run(3, 0, None, "S").run(8, 0, "early")  # overtakes the switch-out
    sketch.wake(9, 1, "prompt").run(9, 1, None, "S").run(9, 3, "prompt")
    sketch.run(10, 2, None, "R").run(10, 1, "mover")
    threads = read_back(sketch.end(12), 12, reverse_ties)
    assert threads["early"].ns["runnable"] == pytest.approx(5 * MS, abs=1)
    assert threads["early"].wakers == threads["prompt"].wakers == [sketch.tid("waker")]
    assert threads["mover"].ns["running"] == pytest.approx(12 * MS, abs=1)


def test_sched_wakeup_becomes_the_waking_that_perfetto_needs():
    sketch = Sketch().run(0, 0, "sleeper").run(1, 0, None, "S")
    sketch.event(4, 0, f"sched_wakeup: comm=sleeper pid={sketch.tid('sleeper')} prio=120"
                 " target_cpu=000", "h")
    sleeper = read_back(sketch.run(6, 0, "sleeper").end(7), 7)["sleeper"]
    assert (sleeper.ns["sleep"], sleeper.ns["runnable"]) == (3 * MS, 2 * MS)


def test_a_reused_tid_is_a_new_thread():
    sketch = Sketch().run(0, 1, "shell").run(0, 0, "first").run(2, 0, None, "X")
    sketch.fork(5, 1, "second", tid=sketch.tid("first")).run(6, 0, "second").end(9)
    threads = read_back(sketch, 9)
    assert (threads["first"].ns["running"], threads["second"].ns["running"]) == (2 * MS, 3 * MS)
    assert threads["second"].wakers == [sketch.tid("shell")]


def test_a_thread_that_execs_has_its_own_tid_until_then():
    sketch = Sketch().run(0, 0, "leader").run(0, 1, "helper").run(3, 0, None, "X")
    leader, helper = sketch.tid("leader"), sketch.tid("helper")
    sketch.tids["helper"] = leader
    sketch.event(4, 1, f"sched_process_exec: filename=/bin/next pid={leader} old_pid={helper}")
    sketch.run(5, 1, None, "S").wake(6, 0, "helper", "h").run(7, 1, "helper").end(9)
    threads = Importer(export(sketch)).finish(START + 9 * MS)
    assert {t.tid: t.ns["running"] for t in threads} == {leader: 5 * MS, helper: 5 * MS}


def test_priorities_are_kept():
    text = str(Sketch().run(0, 0, "audio").run(1, 0, None, "S"))
    text = text.replace("pid=101 next_prio=120", "pid=101 next_prio=49")
    packets = decode(run("export", "-", "-f", "perfetto", input=text).stdout)
    assert Importer(packets).live[101].priorities == {49}


def test_a_recent_utsname_comes_first_and_the_wall_clock_is_given():
    packets = export(Sketch().run(0, 0, "a").end(1), "--start-time", "2001-09-09T01:46:40.5Z")
    utsname = packets[0].system_info.utsname
    assert utsname.sysname == "Linux" and utsname.release.startswith("4.14.")
    clocks = next(packet.clock_snapshot["clocks"] for packet in packets if packet.clock_snapshot)
    assert {clock.clock_id: clock.timestamp for clock in clocks} == {
        6: START, 1: 1_000_000_000_500 * MS}


def test_lost_events_are_shown_and_not_drawn_as_running():
    sketch = Sketch().run(0, 0, "a").wake(1, 0, "b").lose(0).unseen(0, None).run(9, 0, "b").end(10)
    packets = export(sketch)
    assert any(packet.ftrace_events and packet.ftrace_events.lost_events for packet in packets)
    assert slices(packets)["whywait: lost events on CPU 0"] == [
        ("lost events", START + MS, START + 9 * MS)]
    assert read_back(sketch, 10)["a"].ns["running"] == MS


@pytest.mark.parametrize("trace", ["process/lock-behind-disk.txt.zst", "vm/disk-timer.dat"])
def test_the_track_of_causes_is_the_report(trace):
    report = run_json("report", DATA / trace)
    totals = Counter()
    track = slices(export(DATA / trace))[f"whywait: causes of {report['focus']['name']}"]
    for name, start, end in track:
        totals[name] += end - start
    assert totals == Counter({f"{c['kind']}: {c['name']}": c["ns"] for c in report["causes"]})


def test_disks_interrupts_and_exits_have_tracks():
    lines = [(0, "sched_switch: swapper/0:0 [120] R ==> a:10 [120]"),
             (1, "block_rq_issue: 8,0 R 4096 () 64 + 8 [a]"),
             (2, "block_rq_issue: 8,0 W 4096 () 128 + 8 [a]"),
             (3, "kvm_exit: vcpu 0 reason hlt rip 0x1 info1 0"), (4, "kvm_entry: vcpu 0, rip 0x1"),
             (5, "irq_handler_entry: irq=7 name=touch"), (6, "irq_handler_exit: irq=7 ret=handled"),
             (7, "block_rq_complete: 8,0 R () 64 + 8 [0]"),
             (8, "block_rq_complete: 8,0 W () 128 + 8 [0]"),
             (9, "sched_switch: a:10 [120] S ==> swapper/0:0 [120]")]
    text = "".join(f"a-{10 if ms else 0} [000] 100.00{ms}000: {line}\n" for ms, line in lines)
    tracks = slices(decode(run("export", "-", "--format", "perfetto", input=text).stdout))
    found = {track: [(name.split()[0].lower(), (start - START) / MS, (end - START) / MS)
                     for name, start, end in each] for track, each in tracks.items()}
    assert found["whywait: disk 8:0"] == [("read", 1, 7)]
    assert found["whywait: disk 8:0, request 2"] == [("write", 2, 8)]
    assert found["whywait: exits of a (10)"] == [("hlt", 3, 4)]
    assert found["whywait: interrupts on CPU 0"] == [("touch", 5, 6)]


def test_threads_are_grouped_by_process():
    trace = DATA / "process" / "lock-behind-disk.txt.zst"
    members = {(member.tid, member.tgid, member.name) for packet in export(trace)
               if packet.process_tree for member in packet.process_tree["threads"]}
    threads = run_json("threads", trace)["threads"]
    assert members == {(t["tid"], t["pid"], t["name"]) for t in threads if t["pid"]}
    assert any(tid != pid for tid, pid, _ in members)


def test_more_events_than_a_packet_holds():
    sketch = Sketch()
    for step in range(20_000):
        sketch.run(step, 0, "ab"[step % 2])
    threads = read_back(sketch.end(20_000), 20_000)
    assert threads["a"].ns["running"] == threads["b"].ns["running"] == 10_000 * MS


def test_a_name_that_is_not_utf8():
    text = str(Sketch().run(0, 0, "caf?").end(1)).encode().replace(b"?", b"\xe9")
    packets = decode(run("export", "-", "-f", "perfetto", input=text).stdout)
    assert Importer(packets).live[101].name == "caf\\xe9"
