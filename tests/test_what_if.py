"""Predictions against measured runs, and against small traces whose answers can be worked out."""
import random
import sys

import pytest

from staged import Stage
from support import DATA, ROOT, SHARED, WHYWAIT, needs_shared, run_json, truth

sys.path.insert(0, str(ROOT / "lab" / "accuracy"))
import processes  # noqa: E402

MS = 1e6
# As in docs/accuracy.md.
KNOWN_MISSES = {("tcp-three-clients", "server=0.25"): "the saving is 11.0% of the run too large"}


def predict(trace, *changes, focus=None):
    """The elapsed time, and the estimate with its low and high ends, in milliseconds."""
    staged = isinstance(trace, Stage)
    focus = focus or ("main" if staged else None)
    report = run_json("report", "-" if staged else trace, *(["--focus", focus] if focus else []),
                      *(f"--what-if={change}" for change in changes),
                      input=trace.text() if staged else None)
    what_if = report["what_if"]
    assert 0 <= what_if["low_ns"] <= what_if["elapsed_ns"] <= what_if["high_ns"]
    return (report["focus"]["elapsed_ns"] / MS,
            *(what_if[key] / MS for key in ("elapsed_ns", "low_ns", "high_ns")))


def estimate(*args, **options):
    return predict(*args, **options)[1]


def about(ms):
    return pytest.approx(ms, rel=0.02, abs=1)


def recording(name):
    return DATA / "process" / f"{name}.txt.zst"


@pytest.fixture
def main():
    return Stage().thread("main")


def case_with_marks(case):
    miss = KNOWN_MISSES.get((case.workload, *case.changes))
    return pytest.param(case, id=" ".join([case.workload, *case.changes]),
                        marks=[pytest.mark.xfail(reason=miss, strict=True)] if miss else [])


@pytest.mark.parametrize("case", map(case_with_marks, processes.cases()))
def test_saving_matches_the_measured_one(case):
    assert abs(processes.error(case, processes.predict(WHYWAIT, case))) <= processes.TOLERANCE


@needs_shared
@pytest.mark.parametrize("name, change, measured", [
    (f"{workload}{form}", change, (f"{workload}.dat", f"untraced.elapsed_with_{fix}"))
    for workload, change, fix, forms in [
        ("lock-behind-disk", "disk=0", "zero_latency_disk",
         [".dat", ".report.txt", "-tracefs.txt", "-perf.data", "-perf-z.script.txt"]),
        ("pipeline", "filter=0.5", "filter_twice_as_fast",
         [".dat", "-perf.data", "-perf.script.txt.zst"])]
    for form in forms])
def test_saving_is_the_same_in_every_format(name, change, measured):
    rows = truth(measured[0])
    before, after = rows["untraced.elapsed"] / MS, rows[measured[1]] / MS
    elapsed, predicted, _, _ = predict(SHARED / "traces" / "process" / name, change)
    assert elapsed - predicted == pytest.approx(before - after, abs=before / 10)


@pytest.mark.parametrize("name", ["pipeline", "parallel-build", "lock-behind-disk"])
def test_no_change_predicts_the_run_as_it_was(name):
    elapsed, *prediction = predict(recording(name), "cpu=1")
    assert prediction == [elapsed] * 3
    assert estimate(recording(name), "network=0") == elapsed
    assert elapsed * 0.98 < estimate(recording(name), "cpu=0.99") < elapsed


def test_more_of_a_change_never_does_less():
    estimates = [estimate(recording("pipeline-takeover"), f"filter={factor}")
                 for factor in (0, 0.5, 0.8, 1, 2, 1000)]
    assert estimates == sorted(estimates)
    assert estimates[0] > 60 * 6  # the sink's own work
    assert estimates[-1] > 60 * 10 * 1000


def test_a_producer_outside_the_focus_still_sets_the_pace():
    assert estimate(recording("pipeline-backlog"), "sink=0.1", focus="sink") == pytest.approx(
        60 * 6, rel=0.1)


def test_a_server_outside_the_focus_can_be_changed():
    elapsed, predicted, _, _ = predict(recording("tcp-one-client"), "server=0.5", focus="client")
    assert elapsed - predicted == pytest.approx(50 * 4, rel=0.1)


def test_a_servers_thread_for_one_request_starts_when_it_is_asked(main):
    for _ in range(5):
        handler = main.stage.thread("handler", at=main.run(2).now).run(1).sleep(40).run(1)
        main.wait_for(handler)
        handler.exit()
    main.run(1).exit()
    assert estimate(main.stage, "timer=0") == about(5 * (2 + 1 + 1) + 1)


def test_pinned_threads_gain_from_a_free_cpu():
    elapsed, predicted, _, _ = predict(recording("pinned"), "runqueue=0")
    assert elapsed - predicted == pytest.approx(300, rel=0.1)


def test_changes_combine(main):
    main.run(100).read(200).run(1).sleep(300).exit()
    assert estimate(main.stage, "disk=0.5", "main=2", "timer=0") == about(302)


def test_a_child_that_ended_unwatched_is_still_waited_for(main):
    main.fork("early").run(80).exit()
    main.reap(main.fork("late").run(100)).run(50).exit()
    assert estimate(main.stage, "late=0.1") == about(130)


def test_a_parent_that_works_beside_its_child_joins_it_each_round(main):
    for _ in range(5):
        main.fork("helper").run(10).exit()
        main.run(20)
    main.exit()
    assert estimate(main.stage, "main=0.1") == about(50)


def test_a_background_child_does_not_free_a_job_slot(main):
    background = main.fork("background").run(300)
    for _ in range(4):
        main.reap(main.fork("step").run(50))
    main.reap(background).exit()
    assert estimate(main.stage, "background=0.01") == about(200)


def test_a_barrier_waits_for_whoever_is_last_now(main):
    first, second = main.fork("first"), main.fork("second")
    for late, other in [(30, 1), (1, 30)] * 3:
        main.run(40)
        first.run(late).wait_for(main)
        second.run(other).wait_for(main)
    first.exit(), second.exit(), main.run(0.1).exit()
    assert estimate(main.stage, "main=0.1") == about(6 * 30)


def test_a_chance_meeting_at_a_lock_is_no_dependency(main):
    other = main.stage.thread("other").run(100.2)
    main.run(100).wait_for(other, "D").run(100).exit()
    other.run(200).exit()
    _, predicted, _, high = predict(main.stage, "main=0.5")
    assert (predicted, high) == (about(100), about(150))


def test_a_ticker_that_dies_with_the_program_does_not_hold_it_up(main):
    ticker = main.fork("ticker")
    for _ in range(19):
        ticker.sleep(10).run(0.1)
    ticker.wait_for(main.run(200)).run(0.1)
    main.reap(ticker).exit()
    assert predict(main.stage, "main=0.25")[1:] == (about(50),) * 3


def test_a_spinner_that_is_told_to_stop_does_not_hold_it_up(main):
    spinner = main.fork("spinner")
    main.read(300).run(1).reap(spinner.run(301.2)).exit()
    _, predicted, _, high = predict(main.stage, "disk=0.5")
    assert (predicted, high) == (about(151), about(301))


def test_a_fixed_number_of_sleeps_is_a_floor(main):
    worker = main.fork("worker").run(300)
    for _ in range(10):
        main.sleep(10).run(0.1)
    main.reap(worker).exit()
    assert estimate(main.stage, "worker=0.1") == about(101)


def test_a_helpers_own_timers_do_not_tie_the_run_to_the_clock(main):
    helper = main.stage.thread("helper")
    for _ in range(4):
        helper.sleep(40).run(0.1).sleep(40).run(0.1)
        helper.wait_for(main.run(100)).read(20)
        main.wait_for(helper.run(0.1), "D")
    main.exit(), helper.run(1).switch_out("S")
    assert estimate(main.stage, "main=0.1") == about(4 * 30)
    assert estimate(main.stage, "disk=0") == about(4 * 100)


def test_a_disk_that_delivers_at_its_own_pace_is_the_next_limit(main):
    work = random.Random(1)
    for _ in range(30):
        ms = work.uniform(2, 8)
        main.run(ms).read(10 - ms)
    main.exit()
    assert estimate(main.stage, "main=0.5") == about(300)


def test_a_wait_for_a_cpu_that_nobody_is_seen_to_hold_is_run_queue_time(main):
    for _ in range(5):
        main.run(20).throttle(80)
    main.exit()
    assert estimate(main.stage, "runqueue=0") == about(100)
    assert estimate(main.stage, "main=0.5") == about(250)


def test_a_wait_with_no_known_cause_widens_the_range(main):
    main.run(100).switch_out("S").run(200).switch_in().exit()
    assert predict(main.stage, "main=0.5")[1:] == (about(250), about(50), about(250))


def test_a_long_chain_of_children_needs_no_deep_stack(main):
    chain = [main]
    for _ in range(3000):
        chain.append(chain[-1].run(0.1).fork("link"))
    child = chain.pop().read(1000)
    while chain:
        child = chain.pop().reap(child)
    main.exit()
    elapsed, predicted, _, _ = predict(main.stage, "disk=0")
    assert elapsed - predicted == about(1000)


def test_a_bystander_that_holds_a_kernel_lock_does_not_tie_the_run_to_the_clock(main):
    reclaim = main.stage.thread("reclaim").sleep(1)
    worker = main.fork("worker")
    main.wait_for(worker.sleep(300))
    main.wait_for(reclaim.run(299.2), "D").sleep(100).exit()
    worker.run(1).exit(), reclaim.run(200).exit()
    assert estimate(main.stage, "timer:worker=0") == about(100)


def test_without_a_lock_nobody_waits_for_its_holder_to_end(main):
    holder = main.stage.thread("holder").sleep(300)
    main.run(10).wait_for(holder, stack=["schedule", "__do_sys_flock"]).run(10).exit()
    holder.exit()
    assert estimate(main.stage, "lock=0") == about(20)
