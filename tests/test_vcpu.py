"""`whywait vcpu` as the replacement for crosvm's vcpu_blocker_analyzer."""
import json
import re
import subprocess

import pytest

from sketch import Sketch
from support import WHYWAIT, needs_shared, run
from vm_support import OWN, REFERENCE, Host, metrics, text_of, without

DEMO = OWN / "disk-timer.dat"
LINE = re.compile(r"([^\t]+)\t(\d+\.\d{4}) sec(?:\t\(ratio: (\d+\.\d{3})% of (\w+)\))?")


def assert_like_classic(output, classic):
    ours, theirs = ([LINE.fullmatch(line).groups() for line in text.splitlines()]
                    for text in (output, classic.read_text()))
    assert [(line[0], line[3]) for line in ours] == [(line[0], line[3]) for line in theirs]
    for mine, other in zip(ours, theirs):
        assert float(mine[1]) == pytest.approx(float(other[1]), abs=0.005), mine
        assert float(mine[2] or 0) == pytest.approx(float(other[2] or 0), abs=0.1), mine


def test_text_is_the_analyzers():
    assert_like_classic(run("vcpu", "-i", DEMO).out, OWN / "disk-timer.classic.txt")


@needs_shared
@pytest.mark.parametrize("suffix", [".dat", ".txt.zst"])
@pytest.mark.parametrize("scenario", ["disk-haltpoll", "disk-ipi", "disk-ipi-idle", "disk-quiet",
                                      "disk-timer", "mostly-idle", "noisy-neighbour", "two-disks"])
def test_reference_traces_give_the_analyzers_figures(scenario, suffix):
    assert_like_classic(run("vcpu", "-i", REFERENCE / (scenario + suffix)).out,
                        REFERENCE / f"{scenario}.classic.txt")


def test_tast_json_is_the_analyzers():
    ours = json.loads(run("vcpu", "--input", DEMO, "--tast-json").out)
    theirs = json.loads((OWN / "disk-timer.classic.json").read_text())
    assert list(ours) == list(theirs)
    for name, metric in theirs.items():
        summary = metric["summary"]
        value = pytest.approx(summary["value"], abs=0.005 if summary["units"] == "sec" else 0.1)
        assert ours[name] == {"summary": {**summary, "value": value}}


def test_link_with_the_analyzers_name(tmp_path):
    link = tmp_path / "vcpu_blocker_analyzer"
    link.symlink_to(WHYWAIT)
    done = subprocess.run([link, "-i", DEMO, "-l", "INFO"], capture_output=True, check=True)
    assert_like_classic(done.stdout.decode(), OWN / "disk-timer.classic.txt")


def one_of_each_state(vcpu="crosvm_vcpu0", waker="disk", hog="hog"):
    trace = Sketch().run(0, 1, waker).run(0, 0, "other").run(100, 0, vcpu).run(110, 0, None, "S")
    trace.wake(410, 1, vcpu).run(412, 0, vcpu).run(420, 0, hog, "R+").run(450, 0, vcpu)
    return trace.run(451, 0, None, "D").wake(456, 1, vcpu).run(456, 0, vcpu).end(999)


def test_only_closed_intervals_count():
    assert metrics(one_of_each_state()) == pytest.approx({
        **{f"{owner}_{state}": seconds for owner in ("vcpu0", "total_vcpu") for state, seconds in
           {"running": 0.019, "sleep": 0.305, "runnable": 0.002, "preempted": 0.030}.items()},
        "total_vcpu_time": 0.356, "preempted_hog": 0.030, "blocked_disk": 0.305})


def test_minimum_duration_is_inclusive():
    def blamed(*options):
        return re.findall(r"^(?:blocked|preempted)_(\w+)",
                          run("vcpu", "-", *options, input=str(one_of_each_state())).out, re.M)
    assert blamed() == ["disk"]
    assert blamed("-m", "0.03") == ["hog", "disk"]
    assert blamed("--minimum-duration", "1e300") == []


def test_window():
    figures = metrics(one_of_each_state(), "--from", "200ms", "--to", "430ms")
    assert figures["blocked_disk"] == pytest.approx(0.210)
    assert figures["total_vcpu_time"] == pytest.approx(0.230)


def test_a_wakeup_ahead_of_the_switch_out_blames_nobody_for_running():
    trace = Sketch().run(0, 1, "disk").run(0, 0, "vcpu0").wake(500, 1, "vcpu0")
    figures = metrics(trace.run(501, 0, None, "S").run(502, 0, "vcpu0"))
    assert figures["vcpu0_running"] == pytest.approx(0.501)
    assert figures.get("blocked_disk", 0) == 0


def test_a_vcpu_with_no_closed_interval_has_no_nan():
    out = run("vcpu", "-i", "-", input=str(Sketch().run(0, 0, "vcpu0").end(9))).out
    assert "vcpu0_running\t0.0000 sec\t(ratio: 0.000% of vcpu0_time)" in out


def test_names_stay_text():
    trace = one_of_each_state(waker='a"\\\x1b[1m', hog="h\tg")
    assert {'blocked_a"\\\x1b[1m', "preempted_h\tg"} <= set(metrics(trace))
    out = run("vcpu", "-i", "-", "-m", 0, input=str(trace)).out
    assert "\x1b" not in out and all(map(LINE.fullmatch, out.splitlines()))


def test_a_name_that_looks_like_a_ratio_replaces_none():
    host = Host().busy("vcpu0", 0, 1)
    for start, waker in ((20, "x"), (30, "x_ratio")):
        host.busy(waker, start - 1, start + 1).busy("vcpu0", start, start + 1, by=waker)
    document = json.loads(run("vcpu", "-i", "-", "-t", "-m", 0, input=str(host)).out)
    assert len([name for name in document if name.startswith("blocked_")]) == 4


@pytest.mark.parametrize("name", ["crosvm_vcpu3", "CPU 3/KVM", "CPU 3/TCG", "fc_vcpu 3", "vcpu3"])
def test_vcpus_are_found_by_name(name):
    assert metrics(one_of_each_state(name))["vcpu3_sleep"] == pytest.approx(0.305)


@pytest.mark.parametrize("pattern", ["core-*", "core-[0-9]+", "core", "c.*"])
def test_vcpu_name_option(pattern):
    assert "vcpu7_sleep" in metrics(one_of_each_state("core-7"), "--vcpu-name", pattern)


def test_vcpus_are_found_by_their_kvm_events():
    named = text_of(OWN / "disk-queue8.txt.zst")
    nameless = re.sub(rb"crosvm_vcpu\d", b"qemu-system-x86", named)
    ours, expected = metrics(nameless), metrics(named)
    for name in ("vcpu0_running", "vcpu0_sleep", "vcpu1_sleep", "blocked_virtio_blk"):
        assert ours[name] == pytest.approx(expected[name], abs=0.005)


def test_a_thread_that_a_vcpu_starts_is_no_vcpu():
    host = Host().busy("crosvm_vcpu0", 0, 9).busy("crosvm_vcpu0#child", 2, 3)
    host.emit(1, "crosvm_vcpu0", "sched_process_fork: comm=crosvm_vcpu0 pid=101 "
              "child_comm=crosvm_vcpu0 child_pid=102")
    assert metrics(host)["total_vcpu_time"] == pytest.approx(0.009)


def test_more_vcpus_than_host_cpus():
    trace = Sketch().run(0, 0, "other")
    for number in range(300):
        trace.run(number, 0, f"crosvm_vcpu{number}", "S")
    figures = metrics(trace.run(300, 0, None, "S"))
    assert [name for name in figures if name.endswith("_running")] == [
        *(f"vcpu{number}_running" for number in range(300)), "total_vcpu_running"]


def vcpus_of(figures):
    return [name.removesuffix("_running") for name in figures if re.search(r"\d_running", name)]


def interleaved_vms():
    host = Host()
    for name in ("vcpu0#a", "vcpu0#b", "vcpu1#a", "vcpu1#b"):
        host.busy(name, 0, 10 * (host.tid(name) - 100))
    return host


def test_vms_are_told_apart_by_who_wakes_whom():
    host = interleaved_vms().busy("vcpu0#a", 50, 52).busy("vcpu1#a", 51, 52, by="vcpu0#a")
    assert metrics(host)["vm101_vcpu1_running"] == pytest.approx(0.031)
    assert metrics(host)["vm102_vcpu1_running"] == pytest.approx(0.040)
    assert "guess" not in run("vcpu", "-i", "-", input=str(host)).err


def test_vms_are_told_apart_by_tgid():
    pids = {"101": 70, "102": 80, "103": 70, "104": 80, "0": 0}
    text = re.sub(r"-(\d+) +\[", lambda m: f"-{m[1]} ({pids[m[1]]:>7}) [", str(interleaved_vms()))
    assert vcpus_of(metrics(text.encode())) == ["vm70_vcpu0", "vm70_vcpu1", "vm80_vcpu0",
                                                "vm80_vcpu1"]
    assert metrics(text.encode(), "--vm", 70)["vcpu1_running"] == pytest.approx(0.030)


def test_a_guess_is_announced_unless_the_level_is_lower():
    trace = str(interleaved_vms())
    assert "is a guess" in run("vcpu", "-i", "-", input=trace).err
    assert run("vcpu", "-i", "-", "-l", "error", input=trace).err == ""
    assert "vcpu1 is vcpu1 (103)" in run("vcpu", "-i", "-", "--log-level", "DEBUG", input=trace).err


@pytest.mark.parametrize("dropped", ["none", "kvm|hrtimer"])
def test_two_vms(dropped):
    trace = without(dropped, text_of(OWN / "two-vms.txt.zst"))
    figures = metrics(trace)
    assert vcpus_of(figures) == ["vm150_vcpu0", "vm151_vcpu0", "vm151_vcpu1"]
    assert figures["vm151_blocked_IO slow"] > 4
    alone = {name[6:]: seconds for name, seconds in figures.items() if name.startswith("vm151_")}
    for who in ("vm151", 152, "IO slow"):
        assert metrics(trace, "--vm", who) == alone


@needs_shared
def test_vms_that_start_in_the_trace_are_named_by_pid():
    assert vcpus_of(metrics(REFERENCE / "two-vms-boot.dat")) == ["vm146_vcpu0", "vm144_vcpu0",
                                                                 "vm144_vcpu1"]


@pytest.mark.parametrize("who, complaint", [("nobody", "no VM"), ("vcpu0", "more than one VM")])
def test_a_bad_choice_of_vm_lists_them(who, complaint):
    err = run("vcpu", "-i", "-", "--vm", who, input=str(interleaved_vms()), status=1).err
    assert complaint in err and "vm101 (2 vCPUs), vm102 (2 vCPUs)" in err


def test_no_vcpus_points_to_threads():
    result = run("vcpu", "-i", "-", input=str(one_of_each_state("make")), status=1)
    assert "no vCPU" in result.err and "whywait threads" in result.err and result.out == ""


@pytest.mark.parametrize("arguments", [(), ("-i", DEMO, DEMO), ("-i", DEMO, "-m", "-1"),
                                       ("-i", DEMO, "-m", "nan"), ("-i", DEMO, "-l", "loud")])
def test_wrong_usage(arguments):
    assert "--help" in run("vcpu", *arguments, status=2).err
