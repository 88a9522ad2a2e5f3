"""Small traces that once got a wrong verdict, each with the answer that it was built to have."""
import pytest

from sketch import MS
from stacks import folded
from staged import Stage
from support import DATA, run, run_json

FAULTS = DATA / "faults"


def report(name, *args):
    document = run_json("report", FAULTS / f"{name}.txt", *args)
    assert len(document["verdict"]) <= 400
    for cause in document["causes"]:
        assert sum(part["ns"] for part in cause["parts"]) == cause["ns"]
    return document


def times(document):
    return {(cause["kind"], cause["name"]): cause["ns"] / MS for cause in document["causes"]}


def changed(remedy):
    return [(change["kind"], change["name"]) for change in remedy["changes"]]


def test_a_command_that_waits_for_the_network_is_not_dropped_for_a_vm():
    document = report("command-beside-vm")
    assert document["focus"]["name"] == "curl" and "network" in document["verdict"]
    assert times(document)["network", "curl"] == 980


def test_another_tools_trace_says_what_would_name_the_peer():
    assert "only 'whywait record' keeps" in run("report", FAULTS / "command-beside-vm.txt").out


def test_a_thread_that_names_itself_is_no_recorded_command():
    assert "no recorded command" in run("report", FAULTS / "renamed-helper.txt", status=1).err


def test_a_trace_of_one_command_is_about_that_command():
    assert report("one-command")["focus"]["name"] == "app"
    assert {stack.split(";")[0] for stack in folded(FAULTS / "one-command.txt")} == {"app"}


@pytest.mark.parametrize("name, slack_ms, next_limit", [
    ("join-950", 50, "main computing"), ("join-955", 45, "main computing"),
    ("join-disk", 39.9, "disk 8:0")])
def test_a_join_however_short_depends_on_all_of_the_worker(name, slack_ms, next_limit):
    document = report(name, "--focus", "main")
    assert times(document)["cpu", "worker"] == 1000
    assert document["remedy"]["saved_ns"] / MS == pytest.approx(slack_ms, abs=0.1)
    assert f"{next_limit} would then set the pace" in document["verdict"]


def test_a_holder_that_blame_names_can_be_changed_by_that_name():
    document = report("renamed-hog", "--focus", "app", "--what-if", "hog=0")
    assert times(document)["runqueue", "hog"] == document["what_if"]["saved_ns"] / MS == 100


def test_like_threads_are_one_cause():
    document = report("eight-jobs", "--focus", "main")
    assert "(88%)" in document["verdict"] and "computing" in document["verdict"]
    assert [changed(remedy) for remedy in document["remedies"]] == [[("cpu", "job*")],
                                                                    [("disk", "8:0")]]
    again = report("eight-jobs", "--focus", "main", "--what-if", "cpu:job*=0.5")
    assert again["what_if"]["saved_ns"] == document["remedy"]["saved_ns"]
    assert again["what_if"]["saved_ns"] / MS == pytest.approx(400, abs=1)


def test_the_verdict_leads_with_what_would_save_most():
    document = report("disk-sets-the-pace", "--focus", "parser")
    assert document["causes"][0]["kind"] == "cpu"
    assert changed(document["remedy"]) == [("disk", "nvme0q1")]
    # Twenty pieces of 5.97 ms of parsing are all that a free disk leaves.
    assert document["remedy"]["elapsed_ns"] / MS == pytest.approx(20 * 5.97, abs=1)


@pytest.mark.parametrize("name", ["threaded-irq", "threaded-irq-timers"])
def test_a_threaded_handler_waits_for_its_own_interrupt(name):
    assert times(report(name, "--focus", "50"))["interrupt", "nic"] == pytest.approx(297, abs=0.1)


def test_a_wakeup_from_an_interrupt_on_another_cpu_is_that_interrupt():
    assert times(report("remote-interrupt", "--focus", "vsync"))["interrupt", "<unnamed>"] == 30


def test_a_handlers_time_is_not_its_victims_computing():
    document = report("softirq", "--focus", "srv", "--what-if", "srv=0")
    assert times(document) == {("cpu", "srv"): 60, ("interrupt", "NET_RX softirq"): 40}
    assert document["what_if"]["saved_ns"] == 60 * MS


def test_waiting_on_an_idle_cpu_is_no_contention():
    document = report("throttled", "--focus", "app")
    assert times(document)["limit", "<probably a CPU quota>"] == 240
    assert "CPU quota" in document["verdict"] and "free CPU" not in document["verdict"]
    assert any("rests on a guess" in note for note in document["notes"])


def test_explain_gives_the_time_that_rests_on_each_rule():
    rules = report("throttled", "--focus", "app")["rules"]
    assert [(rule["name"], rule["guess"], rule["ns"]) for rule in rules] == [
        ("cpu_quota", True, 240 * MS)]
    text = run("report", FAULTS / "throttled.txt", "--focus", "app", "--explain").out
    assert any("cpu_quota" in line and "0.24 s" in line for line in text.splitlines())


def test_a_guessed_focus_is_called_a_guess():
    text = (FAULTS / "renamed-helper.txt").read_text().replace("gui", "bash")
    document = run_json("report", "-", input=text)
    assert document["focus"]["guessed"]
    assert any("helper is a guess" in note for note in document["notes"])


def staged_report(stage, *args):
    return run_json("report", "-", "--focus", "main", *args, input=stage.text())


def test_a_parent_that_polls_its_child_waits_for_the_child():
    stage = Stage()
    main = stage.thread("main").run(1)
    main.fork("job").run(495).exit()
    for _ in range(10):
        main.sleep(50).run(0.01)
    main.exit()
    document = staged_report(stage, "--what-if", "job=0.5")
    assert times(document)["cpu", "job"] == pytest.approx(495, abs=1)
    assert document["what_if"]["saved_ns"] / MS == pytest.approx(250, abs=5)


def test_a_bystanders_earlier_sleeps_do_not_set_the_pace():
    stage = Stage()
    main, scanner = stage.thread("main"), stage.thread("scanner")
    for _ in range(5):
        scanner.sleep(97).run(3)
        main.run(scanner.now - main.now - 1).wait_for(scanner, "D")
    scanner.switch_out("S")
    main.exit()
    saved = staged_report(stage, "--what-if", "cpu:main=0")["what_if"]["saved_ns"] / MS
    assert 485 <= saved <= 496  # of 500: the scanner's 1 to 3 ms each time are left


def test_many_short_processes_are_one_cause():
    stage = Stage()
    main = stage.thread("main")
    for name in ["sed", "sed", "cut"] * 20:
        child = main.run(0.5).fork(name)
        child.emit("sched_process_exec", f"filename={name} pid={child.tid} old_pid={child.tid}")
        main.reap(child.run(1.5))
    main.exit()
    verdict = staged_report(stage)["verdict"]
    assert "60 short processes" in verdict and "50% of it was in sed" in verdict
