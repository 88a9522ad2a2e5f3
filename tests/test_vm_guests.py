"""A guest's own trace joined to its host's with --guest, against what lab/vm/kinds planted."""
import json

import pytest

from stacks import folded
from support import SHARED, needs_shared, run, run_json
from test_timeline import chunks_of, get, manifest_of
from timeline_page import serving
from vm_support import KINDS, measured

AGENT = SHARED / "traces" / "vm-kinds"


def joined(name):
    return KINDS / f"{name}.ww", "--guest", KINDS / f"{name}.guest.ww"


def near_saving(name):
    return pytest.approx(measured(name)["saving_s"] * 1e9, rel=0.1)


def test_the_verdict_runs_from_the_guests_task_to_the_hosts_disk():
    report = run_json("report", *joined("guest-disk"))
    places = [report["verdict"].index(words) for words in
              ("task work", "disk vdb", "thread IO io", "host disk slow")]
    assert places == sorted(places)
    [guest] = report["guests"]
    assert guest["vm"] == "web" and not guest["synchronised"]
    assert 0 < guest["clock_error_ns"] < 1e6
    vcpus = {thread["name"]: thread["tid"]
             for thread in run_json("threads", KINDS / "guest-disk.ww")["threads"]}
    assert guest["vcpu_tids"] == [vcpus["CPU 0/KVM"], vcpus["CPU 1/KVM"]]


@pytest.mark.parametrize("name, kind, cause, host_thread", [
    ("guest-disk", "disk", "slow", "IO io"), ("guest-neighbour", "runqueue", "hog", "CPU 0/KVM")])
def test_the_path_of_a_guests_process_leads_into_the_host(name, kind, cause, host_thread):
    report = run_json("report", *joined(name), "--focus", "work")
    first = report["causes"][0]
    assert (first["kind"], first["chain"]) == (kind, ["work", host_thread])
    assert first["name"].startswith(cause) and first["ns"] == near_saving(name)
    assert report["remedy"]["saved_ns"] == near_saving(name)
    stacks = folded(*joined(name), "--critical", "--focus", "work")
    assert sum(ns for stack, ns in stacks.items()
               if f";[{kind}: {cause}" in stack) == first["ns"]


@pytest.mark.parametrize("focus", ["web", "work"])
@pytest.mark.parametrize("name", ["vdb", "IO io", "slow"])
def test_any_step_of_the_path_can_be_changed(focus, name):
    report = run_json("report", *joined("guest-disk"), "--focus", focus, "--what-if", f"{name}=0")
    assert report["what_if"]["saved_ns"] == near_saving("guest-disk")


def test_a_guests_task_is_changed_only_with_the_focus_in_the_guest():
    assert "--focus" in run("report", *joined("guest-disk"), "--what-if", "work=0.5", status=1).err


def test_a_flame_graph_shows_stolen_time_on_the_guests_task():
    stacks = folded(*joined("guest-neighbour"), "--focus", "work")
    assert stacks["work_in_web;[stolen by the host]"] == near_saving("guest-neighbour")
    [work] = [thread for thread in run_json("threads", *joined("guest-neighbour"))["threads"]
              if thread["name"] == "work"]
    assert stacks["work_in_web;[stolen by the host]"] + stacks["work_in_web;[running]"] == (
        work["running_ns"])


def test_the_timeline_has_the_guests_rows_and_the_reports_verdict():
    manifest = manifest_of(chunks_of(*joined("guest-disk")))
    assert "work" in [thread["name"] for thread in manifest["threads"] if thread.get("inGuest")]
    assert run_json("report", *joined("guest-disk"))["verdict"] in json.dumps(manifest)


@pytest.mark.system
def test_view_joins_them_too():
    with serving(*joined("guest-disk")) as url:
        chunk = get(f"{url}chunk/0")[1]
    assert any(thread.get("inGuest") for thread in manifest_of([chunk])["threads"])


def test_the_guests_cpus_are_not_counted_as_the_hosts():
    verdict = run_json("report", *joined("guest-neighbour"))["verdict"]
    assert "task work" in verdict and "hog" in verdict and "4 CPUs" not in verdict


def test_a_flame_graph_keeps_the_two_machines_apart():
    alone = folded(KINDS / "guest-disk.ww", "--focus", "rcu_preempt")
    together = folded(*joined("guest-disk"))
    assert "rcu_preempt_in_web" in {stack.split(";")[0] for stack in together}
    assert {stack: ns for stack, ns in together.items()
            if stack.startswith("rcu_preempt;")} == alone


@pytest.mark.parametrize("host, guest", [
    ("guest-disk.ww", "guest-neighbour.guest.ww"), ("guest-neighbour.ww", "guest-disk.guest.ww"),
    ("iops-limit.ww", "guest-disk.guest.ww"), ("guest-disk.ww", "nbd.ww")])
def test_the_trace_of_another_run_is_refused(host, guest):
    assert "not from a guest of this host" in run("report", KINDS / host, "--guest", KINDS / guest,
                                                  status=1).err


def test_one_vm_has_one_guest():
    assert "and so is" in run("report", *joined("guest-disk"), *joined("guest-disk")[1:],
                              status=1).err


@needs_shared
def test_the_files_of_trace_cmds_agent():
    report = run_json("report", AGENT / "host-guest.dat.zst",
                      "--guest", AGENT / "host-guest.guest.dat.zst")
    assert all(words in report["verdict"] for words in ("task g,", "vda", "IO io", "host disk"))
    assert report["guests"][0]["synchronised"]
    assert report["remedy"]["saved_ns"] / 1e9 == pytest.approx(4.39 - 0.45, abs=0.15 * 4.39)
    assert "--guest" in run("report", AGENT / "host-guest.merged.txt.zst", status=1).err
