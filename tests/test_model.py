"""The state machine, on traces small enough to work out by hand. Times are in milliseconds."""
import pytest

from sketch import MS, Sketch
from support import run, run_json

STATES = ("running", "runnable", "preempted", "sleep", "blocked", "unknown")


def threads(sketch, *options):
    rows = run_json("threads", "-", "--sort", "start", *options, input=str(sketch))["threads"]
    for row in rows:
        assert sum(row[f"{state}_ns"] for state in STATES) == row["end_ns"] - row["start_ns"]
    return rows


def times(sketch, name, *options):
    [row] = [row for row in threads(sketch, *options) if row["name"] == name]
    return {state: row[f"{state}_ns"] / MS for state in STATES if row[f"{state}_ns"]}


def every_state():
    return (Sketch().run(0, 0, "a").run(10, 0, "b", "R+").run(13, 0, "a", "S")
            .run(20, 0, None, "D").wake(25, 0, "a").run(26, 0, "a").run(30, 0, None, "S").end(50))


def test_each_state_gets_its_time():
    assert times(every_state(), "a") == dict(running=21, preempted=3, blocked=5, runnable=1,
                                             sleep=20)


def test_a_window_clips_intervals():
    assert times(every_state(), "a", "--from", "12ms", "--to", "0.022") == dict(
        preempted=1, running=7, blocked=2)


def test_a_wake_up_ahead_of_its_switch_out_is_kept():
    sketch = Sketch().run(0, 0, "a").run(0, 1, "b").wake(9, 1, "a").run(10, 0, None, "S")
    assert times(sketch.run(15, 0, "a").end(20), "a") == dict(running=15, runnable=5)


def test_a_later_wake_up_overrides_an_early_one():
    sketch = Sketch().run(0, 0, "a").run(0, 1, "b").wake(9, 1, "a").run(10, 0, None, "S")
    assert times(sketch.wake(14, 1, "a").run(15, 0, "a").end(20), "a") == dict(
        running=15, sleep=4, runnable=1)


def test_the_wait_before_a_first_wake_up_is_of_unknown_kind():
    assert times(Sketch().run(0, 0, "a").wake(7, 0, "b").run(9, 0, "b", "S").end(10), "b") == dict(
        unknown=7, runnable=2, running=1)


def test_a_loss_reaches_back_to_a_sleep_that_ended_on_another_cpu():
    sketch = (Sketch().run(0, 0, "a").run(1, 0, None, "S").run(5, 1, "b")
              .wake(20, 0, "a").run(20, 0, "a").lose(1).run(30, 1, None, "S").end(40))
    assert times(sketch, "a") == dict(running=21, sleep=4, unknown=15)
    assert times(sketch, "b") == dict(unknown=25, sleep=10)
    assert "lost" in run("threads", "-", "--strict", input=str(sketch), status=1).err


def test_a_missed_switch_is_unknown_time():
    sketch = Sketch().run(0, 0, "a").run(5, 0, None, "S").unseen(0, "a").run(20, 0, None, "S")
    assert times(sketch.end(21), "a") == dict(running=5, unknown=15, sleep=1)


def test_an_interrupt_amid_a_switch_does_not_bring_the_old_task_back():
    sketch = Sketch(flags=False).run(0, 0, "a").run(5, 0, "b", "S").unseen(0, "a")
    sketch.wake(5.01, 0, "c").unseen(0, "b").run(9, 0, None, "S").end(10)
    assert times(sketch, "a") == dict(running=5, sleep=5)
    assert times(sketch, "b") == dict(running=4, sleep=1)


def test_a_reused_pid_is_a_new_thread():
    sketch = Sketch().run(0, 0, "shell").fork(1, 0, "first", tid=500).run(2, 1, "first")
    sketch.run(5, 1, None, "Z").fork(10, 0, "second", tid=500).run(11, 1, "second").end(20)
    assert [(row["name"], row["running_ns"] / MS) for row in threads(sketch)
            if row["tid"] == 500] == [("first", 3), ("second", 9)]


@pytest.mark.parametrize("woken_later, lifetime", [(True, 20), (False, 5)])
def test_x_is_parked_if_the_thread_comes_back_and_dead_otherwise(woken_later, lifetime):
    sketch = Sketch().run(0, 0, "a").run(5, 0, None, "x")
    if woken_later:
        sketch.wake(10, 0, "a").run(10, 0, "a")
    assert sum(times(sketch.end(20), "a").values()) == lifetime


def test_latency_quantiles():
    sketch = Sketch()
    for i in range(1, 201):
        sketch.wake(i * 1000, 0, "a").run(i * 1000 + i, 0, "a").run(i * 1000 + 500, 0, None, "S")
    [row] = threads(sketch)
    assert row["latency_p50_ns"] == pytest.approx(100 * MS, rel=0.01)
    assert row["latency_p99_ns"] == pytest.approx(198 * MS, rel=0.01)
    assert row["latency_max_ns"] == 200 * MS


def test_iowait_is_null_where_the_trace_cannot_tell():
    assert [row["iowait_ns"] for row in threads(every_state())] == [None, 0]
    sketch = Sketch().run(0, 0, "a").run(1, 0, None, "D").disk_wakes(9, 0, "a").end(10)
    assert threads(sketch)[0]["iowait_ns"] == 8 * MS
