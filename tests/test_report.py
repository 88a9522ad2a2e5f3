"""The path of causes: on sketches whose answer is plain, and on recordings with measured truth."""
import pytest

from sketch import MS, Sketch
from support import DATA, SHARED, needs_shared, run, run_json, truth

PROCESS = SHARED / "traces" / "process"


def report(*args, **options):
    document = run_json("report", *args, **options)
    lengths = [cause["ns"] for cause in document["causes"]]
    assert sum(lengths) == document["focus"]["elapsed_ns"]
    assert lengths == sorted(lengths, reverse=True)
    return document


def causes(sketch, focus):
    return {(cause["kind"], cause["name"]): cause["ns"] / MS
            for cause in report("-", "--focus", focus, input=str(sketch))["causes"]}


def sleeper_beside_busy_thread(flags=True):
    return Sketch(flags).run(0, 1, "busy").run(0, 0, "app").run(1, 0, None, "S")


def finish(sketch, ms):
    return sketch.run(ms, 0, "app").run(ms + 1, 0, None, "Z").end(ms + 5)


@pytest.mark.parametrize("flags", [True, False])
@pytest.mark.parametrize("interrupt, options, cause", [
    ("timer_wakes", {}, ("timer", "app")),
    ("disk_wakes", {}, ("disk", "259:0")),
    ("packet_wakes", dict(from_card=True), ("network", "app")),
    ("packet_wakes", dict(from_card=False), ("cpu", "busy")),
    ("wake", {}, ("cpu", "busy")),
])
def test_an_interrupt_never_blames_the_thread_it_cut_into(flags, interrupt, options, cause):
    sketch = getattr(sleeper_beside_busy_thread(flags), interrupt)(11, 1, "app", **options)
    assert causes(finish(sketch, 11), "app") == {cause: 10, ("cpu", "app"): 2}


def test_a_run_queue_is_split_among_those_who_held_the_cpu():
    sketch = Sketch().run(0, 0, "app").run(1, 0, "x").run(4, 0, "y", "S").run(11, 0, None, "S")
    assert causes(finish(sketch, 12), "app") == {
        ("runqueue", "x"): 3, ("runqueue", "y"): 7, ("runqueue", "<idle>"): 1, ("cpu", "app"): 2}


def test_an_outsider_is_blamed_only_while_it_is_waited_for():
    sketch = Sketch().run(0, 1, "server").run(0, 0, "app").run(10, 0, None, "S").wake(30, 1, "app")
    assert causes(finish(sketch, 30), "app") == {("cpu", "server"): 20, ("cpu", "app"): 11}


def test_of_children_joined_in_turn_only_the_slowest_counts():
    sketch = Sketch().run(0, 0, "app").fork(1, 0, "quick").fork(1, 0, "slow")
    sketch.run(1, 1, "quick").run(1, 2, "slow").run(2, 0, None, "S")
    sketch.wake(80, 1, "app").run(80, 1, None, "Z").run(80, 0, "app").run(81, 0, None, "S")
    sketch.wake(100, 2, "app").run(100, 2, None, "Z")
    assert causes(finish(sketch, 100), "app") == {("cpu", "slow"): 99, ("cpu", "app"): 2}


def test_a_worker_that_is_told_to_stop_is_not_the_cause():
    sketch = Sketch().run(0, 0, "app").fork(1, 0, "spinner").run(1, 1, "spinner")
    sketch.run(2, 0, None, "S").timer_wakes(1000, 0, "app").run(1000, 0, "app")
    sketch.run(1001, 0, None, "S").wake(1003, 1, "app").run(1003, 1, None, "Z")
    assert causes(finish(sketch, 1003), "app") == {
        ("timer", "app"): 998, ("cpu", "app"): 4, ("cpu", "spinner"): 2}


def test_a_monitor_is_blamed_for_its_last_nap_only():
    sketch = Sketch().run(0, 0, "app").fork(0, 0, "monitor").run(0, 1, "monitor")
    for ms in range(0, 500, 100):
        sketch.run(ms, 1, None, "S")
        if ms == 400:
            sketch.run(410, 0, None, "S")
        sketch.timer_wakes(ms + 100, 1, "monitor").run(ms + 100, 1, "monitor")
    sketch.wake(500, 1, "app").run(500, 1, None, "Z")
    assert causes(finish(sketch, 500), "app") == {("cpu", "app"): 401, ("timer", "monitor"): 100}


def test_a_chain_of_any_depth_is_followed():
    depth = 50_000
    sketch = Sketch().run(0, 0, "t0")
    for i in range(1, depth):
        sketch.fork(i, 0, f"t{i}").run(i, 0, f"t{i}", "S")
    for i in range(1, depth):
        sketch.wake(depth + i, 0, f"t{depth - 1 - i}").run(depth + i, 0, f"t{depth - 1 - i}", "Z")
    document = report("-", "--focus", "t0", input=str(sketch))
    assert {cause["kind"] for cause in document["causes"]} == {"cpu"}
    assert len(document["causes"]) == depth


def test_without_wake_ups_the_wait_is_unknown_and_the_report_says_why():
    sketch = finish(sleeper_beside_busy_thread(), 11)
    assert causes(sketch, "app") == {("unknown", "<wake-up not recorded>"): 10, ("cpu", "app"): 2}
    text = run("report", "-", "--focus", "app", input=str(sketch)).out
    assert "no wake-up events" in text and "sched:sched_waking" in text and "would save" not in text


def test_a_gap_is_unknown():
    sketch = sleeper_beside_busy_thread().lose(1).wake(11, 1, "app")
    assert causes(finish(sketch, 11), "app") == {
        ("unknown", "<lost events>"): 10, ("cpu", "app"): 2}


def test_unknown_names_list_the_near_ones():
    trace = DATA / "process" / "pipeline.txt.zst"
    assert "names: filter" in run("report", trace, "--focus", "fliter", status=1).err
    assert "names: filter" in run("report", trace, "--what-if", "filtr=0.5", status=1).err
    assert "CAUSE=FACTOR" in run("report", trace, "--what-if", "disk=-1", status=2).err


def test_with_no_command_the_candidates_are_listed():
    assert "busy (" in run("report", "-", input=str(sleeper_beside_busy_thread()), status=1).err


def test_of_two_vms_the_saving_is_that_of_the_one_that_waited():
    verdict = report(DATA / "vm" / "two-vms.txt.zst")["verdict"]
    assert "IO slow" in verdict and "the VM that waited up to 5." in verdict


def shared(workload, forms):
    return [pytest.param(PROCESS / (workload + form), id=workload + form, marks=needs_shared)
            for form in forms.split()]


@pytest.mark.parametrize("path", [DATA / "process" / "lock-behind-disk.txt.zst", *shared(
    "lock-behind-disk", """-perf-pipe.data -perf-pipe.script.txt -perf-z.data -perf-z.script.txt
    -perf.data -perf.script.txt.zst -tracefs-tgid.txt -tracefs.txt .dat .v6.dat .report.txt
    .report-N.txt .report-R.txt .report-l.txt .report-t.txt""")])
def test_lock_behind_disk_blames_the_disk(path):
    first = report(path)["causes"][0]
    assert (first["kind"], first["name"], first["chain"][-1]) == ("disk", "254:0", "holder")
    assert 30 * 20 * MS < first["ns"] < 30 * 22.5 * MS


@pytest.mark.parametrize("path", [DATA / "process" / "pipeline.txt.zst",
                                  *shared("pipeline", ".dat -perf.data -perf.script.txt.zst")])
def test_pipeline_blames_filter(path):
    first = report(path)["causes"][0]
    assert (first["kind"], first["name"]) == ("cpu", "filter")
    assert first["ns"] == pytest.approx(100 * 10 * MS, rel=0.07)


def test_timers_on_top_of_filter_are_not_its_doing():
    found = report(DATA / "process" / "pipeline.txt.zst", "--focus", "idle-daemon")["causes"]
    assert found[0]["kind"] == "timer"
    assert "filter" not in [cause["name"] for cause in found if cause["kind"] == "cpu"]


@needs_shared
def test_the_function_that_waited_is_named():
    name = "sleep-compute-fp.data"
    first = report(PROCESS / name, "--symfs", PROCESS / "symbols",
                   "--kallsyms", PROCESS / truth(name)["system.kallsyms"])["causes"][0]
    assert (first["kind"], first["function"]) == ("timer", "nap")
    assert first["ns"] == pytest.approx(truth(name)["nap.wall"], rel=0.01)


@needs_shared
@pytest.mark.parametrize("name", ["boot.dat", "boot.report.txt.zst"])
def test_boot_finds_the_insmod_that_init_waits_for(name):
    assert report(PROCESS / name, "--focus", "1")["causes"][0]["chain"] == ["init", "insmod"]
