"""What `whywait flame` counts, seen in its folded stacks."""
import collections
import re
import xml.etree.ElementTree as xml

import pytest

from stacks import (MS, STACKS, Script, busy_and_waiting, folded, parse_folded, under,
                    with_symbols)
from stacks import symfs  # noqa: F401
from support import DATA, SHARED, needs_shared, run, run_json, truth

SVG = "{http://www.w3.org/2000/svg}"
ON = {"app;main;parse": 20 * MS, "app;main;sort": 10 * MS, "helper;[running]": 70 * MS}
OFF = {"app;main;lock;schedule": 60 * MS, "app;main;lock;schedule;[runnable]": 10 * MS,
       "app;main;read;io_schedule": 20 * MS, "helper;work;rest;schedule": 20 * MS}


@pytest.mark.parametrize("flags, expected", [
    ([], ON | OFF), (["--wall"], ON | OFF), (["--on"], ON), (["--off"], OFF),
    (["--state", "blocked"], {"app;main;read;io_schedule": 20 * MS}),
    (["--state", "runnable,preempted"], {"app;main;lock;schedule;[runnable]": 10 * MS}),
    (["--off", "--min-wait", "30ms"], {"app;main;lock;schedule": 60 * MS}),
    (["--on", "--focus", "helper", "--tids"], {"helper-102;[running]": 70 * MS}),
    (["--off", "--from", "40ms", "--to", "50ms"], {"app;main;lock;schedule": 10 * MS}),
    (["--state", "iowait", "--reverse"], {"io_schedule;read;main;app": 20 * MS}),
])
def test_modes_and_filters(flags, expected):
    assert folded(busy_and_waiting(), *flags) == expected


def test_a_waker_stands_on_its_sleeper():
    stacks = folded(busy_and_waiting(), "--off", "--wakers")
    assert stacks["app;main;lock;schedule;--;try_to_wake_up;unlock;work;helper"] == 60 * MS
    assert sum(stacks.values()) == sum(OFF.values())


@pytest.mark.parametrize("entry", ["asm_sysvec", "fred_sysvec"])
def test_an_interrupted_thread_is_no_waker(entry):
    script = Script().switch(0, 0, "app", "S", "hog", "main k:schedule").wake(
        50, 0, "hog", "app", f"spin k:{entry}_apic_timer_interrupt k:hrtimer_wakeup"
        " k:try_to_wake_up")
    assert folded(script, "--off", "--wakers") == {
        f"app;main;schedule;--;try_to_wake_up;hrtimer_wakeup;{entry}_apic_timer_interrupt;"
        "[timer]": 50 * MS}


def test_a_wait_from_before_the_trace_is_clipped_and_counted():
    script = Script().switch(0, 0, "swapper", "R", "hog").wake(40, 0, "hog", "app", "main")
    assert folded(script, "--off") == {"app;[waiting since before the trace]": 40 * MS}


def test_samples_do_not_stand_for_time_that_was_not_sampled():
    script = Script().switch(0, 0, "swapper", "R", "app")
    for ms in range(1, 11):
        script.sample(ms, 0, "app", "main", "cpu-clock:u", MS)
    script.switch(100, 0, "app", "S", "swapper", "main")
    assert folded(script) == {"app;main": 10 * MS, "app;[running]": 90 * MS}


def test_brief_processes_of_one_name_pool_their_samples():
    script = Script()
    for i in range(10):
        script.switch(2 * i, 0, "swapper", "R", "ls")
        if i % 5 == 0:
            script.sample(2 * i + 0.5, 0, "ls", "main", "cpu-clock", 5 * MS)
        script.switch(2 * i + 1, 0, "ls", "Z", "swapper", "exit")
    assert folded(script, "--on") == {"ls;main": 10 * MS}


def test_cycles_share_out_time_and_other_events_are_not_time():
    script = (Script().switch(0, 0, "swapper", "R", "app")
              .sample(1, 0, "app", "touch", "page-faults", 7)
              .sample(2, 0, "app", "a", "cycles:u", 300).sample(3, 0, "app", "b", "cycles:u", 100)
              .switch(40, 0, "app", "S", "swapper", "main"))
    assert folded(script) == {"app;a": 30 * MS, "app;b": 10 * MS}
    assert folded(script, "--event", "page-faults") == {"app;touch": 7}
    graph = run("flame", "-", "--event", "page-faults", input=str(script)).out
    assert "not time" in graph and "7 page-faults" in graph
    error = run("flame", "-", "--event", "misses", input=str(script), status=1).err
    assert "page-faults, cycles:u" in error


@pytest.mark.parametrize("symbol, shown", [
    ("Pool::run(Task*, int) const", "Pool::run"),
    ("std::function<int (int)>::operator()(int) const", "std::function<int (int)>::operator()"),
    ("(anonymous namespace)::step(int)", "(anonymous namespace)::step"),
    ("Stream::operator<<(int)", "Stream::operator<<"),
    ("net/http.(*Client).Do", "net/http.(*Client).Do"),
    ("Ljava/util/Map;.get(Ljava/lang/Object;)V", "java/util/Map:.get"),
    ("[unknown]", "[app]"),
])
def test_function_names(symbol, shown):
    script = Script().sample(0, 0, "my app", [symbol], period=5)
    assert folded(script) == {f"my_app;{shown}": 5}


@pytest.mark.parametrize("name, ending", [
    (name, ending) for name in ("sleep-compute-fp", "sleep-compute-dwarf")
    for ending in (".data.zst", ".script.txt.zst")])
def test_sleep_and_work_are_in_one_graph(name, ending, symfs):  # noqa: F811
    stacks = folded(STACKS / (name + ending), *with_symbols(symfs))
    measured = truth(name + ".data", STACKS)
    assert under(stacks, "nap") == pytest.approx(measured["nap.wall"], rel=0.03)
    assert under(stacks, "compute") == pytest.approx(measured["compute.wall"], rel=0.03)
    assert under(stacks, "do_nanosleep") >= 1000 * MS
    assert any(";main;compute" in stack for stack in stacks)


@pytest.mark.parametrize("ending", [".data", ".injected.data", ".injected.script.txt"])
def test_the_sched_stat_sleep_recipe(ending, symfs):  # noqa: F811
    stacks = folded(STACKS / f"sleep-compute-stat{ending}.zst", *with_symbols(symfs))
    measured = truth("sleep-compute-stat.data", STACKS)
    assert under(stacks, "nap") == pytest.approx(measured["nap.wall"], rel=0.03)


def test_a_delay_from_long_before_the_trace_is_clipped():
    script = (Script().event(0, 0, "other", f"{MS} sched:sched_switch: ", "main")
              .event(5000, 0, "app", f"{120_000 * MS} sched:sched_switch: ", "main nap"))
    assert folded(script)["app;main;nap"] == 5000 * MS


@pytest.mark.parametrize("name", ["names-perf.data.zst", "lock-behind-disk-perf.data.zst"])
def test_a_threads_width_is_its_lifetime(name):
    widths, lifetimes = collections.Counter(), collections.Counter()
    for stack, weight in folded(STACKS / name, "--tids").items():
        widths[int(stack.split(";")[0].rsplit("-", 1)[1])] += weight
    for thread in run_json("threads", STACKS / name)["threads"]:
        lifetimes[thread["tid"]] += thread["end_ns"] - thread["start_ns"]
    assert widths == +lifetimes


def test_the_critical_path_leaves_out_who_only_waited(symfs):  # noqa: F811
    trace = STACKS / "lock-behind-disk-perf.data.zst"
    stacks = folded(trace, "--critical", *with_symbols(symfs))
    assert sum(stacks.values()) == run_json("report", trace)["focus"]["elapsed_ns"]
    widest = max(stacks, key=stacks.get)
    assert re.fullmatch(r"holder;.*;io_schedule_timeout;.*;\[disk: 254:0\]", widest)
    assert stacks[widest] == pytest.approx(30 * 20 * MS, rel=0.1)
    assert under(stacks, "kcompactd0") == 0


def test_the_picture_is_whole_without_its_script():
    root = xml.fromstring(run("flame", "-", input=str(busy_and_waiting())).stdout)
    frames = {group.find(SVG + "title").text: group.find(SVG + "rect")
              for group in root.find(f"{SVG}g[@id='frames']")}
    whole = frames["all (0.21 s, 100.00%, 3 samples, 4 waits)"]
    parse = frames["parse (20.0 ms, 9.52%, 2 samples)"]
    assert float(parse.get("width")) == pytest.approx(float(whole.get("width")) * 20 / 210, abs=1)
    assert float(parse.get("y")) < float(whole.get("y"))
    legend = "".join(root.find(f".//{SVG}g[@id='legend']").itertext())
    assert "On CPU 0.10 s" in legend and "Waiting for I/O 20.0 ms" in legend


@pytest.mark.parametrize("flags, frame, strongest", [
    ([], "parse", "b"), ([], "read", "r"), (["--colors", "hotcold"], "parse", "r"),
    (["--colors", "hotcold"], "read", "b")])
def test_hue_shows_the_state(flags, frame, strongest):
    graph = run("flame", "-", *flags, input=str(busy_and_waiting())).out
    color = bytes.fromhex(re.search(f'<title>{frame} .*?fill="#(\\w+)"', graph)[1])
    assert "rgb"[color.index(max(color))] == strongest


def test_a_very_deep_stack():
    script = Script().sample(0, 0, "app", ["again"] * 1000, period=1)
    assert folded(script) == {"app" + ";again" * 1000: 1}
    assert run("flame", "-", "--reverse", input=str(script)).out.count("<title>again") == 1000


def test_a_trace_that_cannot_answer_says_what_to_record(tmp_path):
    result = run("flame", DATA / "process/pipeline.txt.zst", "--folded")
    assert "no stacks" in result.err and "-g to 'perf record'" in result.err
    assert "filter;[running]" in parse_folded(result.out)
    result = run("flame", "-", "--off", "-o", tmp_path / "a.svg", status=1,
                 input=str(Script().sample(0, 0, "app", "main")))
    assert "-e sched:sched_switch" in result.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("flags", [["--on", "--off"], ["--state", "asleep"], ["--colors", "pink"],
                                   ["--min-wait", "soon"], ["--on", "--wakers"]])
def test_wrong_usage(flags):
    assert "--help" in run("flame", "-", *flags, status=2).err


@needs_shared
@pytest.mark.parametrize("name, lacking", [("cycles-instructions", 0), ("funcab-no-time", 0),
                                           ("rust", 0), ("iperf-pidtid", 1), ("java-vertx", 1)])
def test_same_as_stackcollapse(name, lacking):
    """Two of its outputs lack their last sample."""
    folder = SHARED / "traces/public/perf-script"
    theirs = collections.Counter(parse_folded((folder / f"flamegraph-{name}.folded").read_text()))
    ours = collections.Counter(folded(next(folder.glob(f"flamegraph-{name}.txt*")), "--on"))
    assert not theirs - ours
    assert (ours - theirs).total() == lacking


def test_a_trace_of_one_command_shows_only_its_threads():
    script = Script()
    for ms in range(0, 100, 10):
        script.sample(ms, 0, "app", "main").switch(ms + 5, 0, "app", "R", "stranger", "main")
    assert {stack.split(";")[0] for stack in folded(script)} == {"app"}
