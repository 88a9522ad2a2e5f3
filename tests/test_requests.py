"""`requests`, and what the other commands make of a server, on recordings written by hand."""
import re

import pytest

from server_sketch import (AFTER_TIMER, BY_TIMER, CONTINUED, ENDPOINT, MS, OVERLAPPED, PENDING,
                           SILENT, UNANSWERED, ServerSketch)
from sketch import Sketch
from support import DATA, run, run_json


def ms_by_cause(group):
    return {(cause["kind"], cause["name"]): pytest.approx(cause["ns"] / MS)
            for cause in group["causes"]}


def steady(*others, count=98):
    """Requests of 1 ms, one every 5 ms, until 500 ms."""
    sketch = ServerSketch("server", *others)
    for i in range(count):
        sketch.serve("server", 10 + 5 * i, 1)
    return sketch


def napping(path, nap=48):
    """Two requests in a hundred sleep for a while."""
    sketch = steady()
    for start in (600, 800):
        sketch.burst("server", start, start + 1)
        sketch.burst("server", start + 1 + nap, start + 2.01 + nap, BY_TIMER)
        sketch.reply(start + 2 + nap, "server", start)
    return sketch.save(path, 1000)


@pytest.fixture
def naps(tmp_path):
    return napping(tmp_path / "naps.ww")


def only_endpoint(path, *options):
    [endpoint] = run_json("requests", path, *options)["endpoints"]
    return endpoint


def test_percentiles_and_the_tail(naps):
    endpoint = only_endpoint(naps)
    assert [endpoint[key] for key in ("name", "count", "p50_ns", "p99_ns", "max_ns")] == [
        ENDPOINT, 100, MS, 50 * MS, 50 * MS]
    assert (endpoint["typical"]["count"], endpoint["slow"]["count"]) == (98, 2)
    assert ms_by_cause(endpoint["typical"]) == {("cpu", "server"): 98}
    assert ms_by_cause(endpoint["slow"]) == {("timer", "server"): 96, ("cpu", "server"): 4}
    assert [bucket["count"] for bucket in endpoint["histogram"] if bucket["count"]] == [98, 2]


def test_the_verdict_names_what_the_slow_ones_have_more_of(tmp_path):
    sketch = ServerSketch("server")
    for i in range(50):
        sketch.serve("server", 20 * i + 1, 10)
    sketch.burst("server", 1100, 1111)
    sketch.burst("server", 1120, 1121.01, BY_TIMER)
    sketch.reply(1121, "server", 1100)
    verdict = run_json("requests", sketch.save(tmp_path / "x.ww", 1200))["verdict"]
    assert verdict.startswith("51 requests") and re.search("sleep|slept|timer", verdict)
    assert "comput" not in verdict and len(verdict) <= 400


def test_each_slowest_request_has_a_command_that_opens_it(naps):
    slowest = only_endpoint(naps)["slowest"]
    assert [one["ns"] for one in slowest[:3]] == [50 * MS, 50 * MS, MS]
    assert sorted(one["offset_ns"] for one in slowest[:2]) == [600 * MS, 800 * MS]
    assert all(sum(cause["ns"] for cause in one["causes"]) == one["ns"] for one in slowest)
    assert slowest[0]["command"] in run("requests", naps).out
    assert {one["command"] for one in slowest[:2]} == {
        f"whywait view {naps} --request {time}" for time in ("0.6s", "0.8s")}


def test_slower_than_sets_the_tail(naps):
    assert only_endpoint(naps, "--slower-than", "500us")["slow"]["count"] == 100
    assert only_endpoint(naps, "--slower-than", "1s")["slow"]["count"] == 0
    assert "--slower-than" in run("requests", naps, "--slower-than", "soon", status=2).err


def test_what_if_gives_new_percentiles(naps):
    predicted = only_endpoint(naps, "--what-if", "timer=0.5", "--what-if", "cpu=2")["what_if"]
    assert (predicted["p50_ns"], predicted["p99_ns"]) == (2 * MS, 28 * MS)


def test_queueing_behind_a_slow_request_has_its_cause(tmp_path):
    sketch = steady()
    sketch.burst("server", 600, 601)
    sketch.burst("server", 650, 652.01, BY_TIMER)
    sketch.reply(651, "server", 600)
    sketch.reply(652, "server", 610, read=651.5, connection=1)
    queued = only_endpoint(sketch.save(tmp_path / "x.ww", 700))["slowest"][1]
    assert ms_by_cause(queued) == {("timer", "server"): 40, ("cpu", "server"): 2}


def test_a_hand_off_is_followed_back_to_the_reader(tmp_path):
    sketch = steady("server/worker")
    sketch.burst("server", 600, 621)
    sketch.burst("server/worker", 620, 631, "server")
    sketch.reply(630, "server/worker", 600, read=601, reader="server")
    assert ms_by_cause(only_endpoint(sketch.save(tmp_path / "x.ww", 700))["slow"]) == {
        ("cpu", "server"): 20, ("cpu", "worker"): 10}


def set_aside(*others):
    """A request arrives at 600 ms. The loop serves others, which a client's thread sends."""
    sketch = steady("client", *others)
    for start in (610, 620, 630):
        sketch.burst("client", start - 1, start + 0.5, BY_TIMER)
        sketch.burst("server", start, start + 1.01, "client")
        sketch.reply(start + 1, "server", start, connection=1)
    sketch.burst("server", 600, 601.5)
    return sketch


def test_an_event_loop_does_not_blame_the_requests_that_it_served_meanwhile(tmp_path):
    sketch = set_aside()
    sketch.burst("server", 640, 641.01, BY_TIMER)
    sketch.reply(641, "server", 600)
    assert ms_by_cause(only_endpoint(sketch.save(tmp_path / "x.ww", 700))["slow"]) == {
        ("timer", "server"): 38.5, ("cpu", "server"): 2.5}


def test_a_call_to_another_host_is_the_peers_time(tmp_path):
    sketch = set_aside()
    sketch.burst("server", 640, 641.01)
    sketch.call(640.5, "server", "10.0.0.7:5432", sent=601, arrived=640)
    sketch.reply(641, "server", 600)
    result = run_json("requests", sketch.save(tmp_path / "x.ww", 700))
    assert ms_by_cause(result["endpoints"][0]["slow"]) == {
        ("network", "server"): 39, ("cpu", "server"): 2}
    assert "10.0.0.7:5432" in result["verdict"]


def test_a_call_is_followed_into_a_local_peer_even_if_it_woke_nobody(tmp_path):
    sketch = set_aside("billing")
    sketch.burst("billing", 601, 631, "server")
    sketch.call(630.6, "server", "127.0.0.1:9000", sent=601, arrived=630.5, responder="billing")
    sketch.reply(630.8, "server", 600)
    slow = only_endpoint(sketch.save(tmp_path / "x.ww", 700))["slow"]
    assert ms_by_cause(slow) == {("cpu", "billing"): 29.5, ("cpu", "server"): 1.3}
    assert slow["waits"][0]["resource"] == {"kind": "socket", "name": "127.0.0.1:9000"}


@pytest.mark.parametrize("flags, kind", [(0, "unknown"), (AFTER_TIMER, "timer")])
def test_where_another_request_woke_the_loop_only_a_timer_is_known(tmp_path, flags, kind):
    sketch = set_aside()
    sketch.reply(631.005, "server", 600, flags=flags)
    result = run_json("requests", sketch.save(tmp_path / "x.ww", 700))
    cause = result["endpoints"][0]["slow"]["causes"][0]
    assert (cause["kind"], cause["ns"]) == (kind, 28.5 * MS)
    guesses = [note for note in result["notes"] if "guess" in note]
    assert ["set aside" in note for note in guesses] == [True] * (kind == "timer")


@pytest.mark.parametrize("jobs, blamed", [
    ({"zip": (601, 630.5)}, "zip"),
    ({"zip": (601, 625)}, None),  # it would have woken the loop
    ({"zip": (601, 635)}, None),  # it was not done
    ({"zip": (595, 630.5)}, None),  # it began before the request
    ({"zip": (601, 630.5), "hash": (610.5, 630.6)}, None),
], ids=str)
def test_a_worker_that_finished_while_the_loop_was_awake(tmp_path, jobs, blamed):
    sketch = set_aside("server/zip", "server/hash")
    sketch.burst("server", 594.5, 595.5)
    for name, (start, end) in jobs.items():
        sketch.burst(f"server/{name}", start, end, "server")
    sketch.reply(631.005, "server", 600)
    cause = only_endpoint(sketch.save(tmp_path / "x.ww", 700))["slow"]["causes"][0]
    assert cause["name"] == (blamed or "<set aside by its event loop>") and cause["ns"] > 25 * MS


def test_a_reply_ends_with_its_last_write(tmp_path):
    sketch = ServerSketch("server")
    sketch.burst("server", 10, 20)
    for ms, flags in ((11, 0), (15, CONTINUED), (19, CONTINUED)):
        sketch.reply(ms, "server", 10, flags=flags)
    endpoint = only_endpoint(sketch.save(tmp_path / "x.ww", 30))
    assert (endpoint["count"], endpoint["max_ns"]) == (1, 9 * MS)


def test_endpoints_are_apart_and_their_names_stay_text(tmp_path):
    sketch = steady()
    sketch.serve("server", 600, 30, endpoint="/run/\x1b[2J\udcff.sock", connection=1)
    path = sketch.save(tmp_path / "x.ww", 700)
    assert [(each["count"], each["max_ns"]) for each in run_json("requests", path)["endpoints"]] \
        == [(98, MS), (1, 30 * MS)]
    assert "\x1b" not in run("requests", path).out


def test_pipelining_makes_the_count_unsure(tmp_path, naps):
    sketch = ServerSketch("server")
    for i in range(20):
        sketch.serve("server", 10 + 5 * i, 1, flags=OVERLAPPED * (i % 2))
    path = sketch.save(tmp_path / "x.ww", 200)
    assert only_endpoint(path)["count_is_sure"] is False and only_endpoint(naps)["count_is_sure"]
    assert "pipelin" in run("requests", path).out


def test_requests_without_a_reply_are_counted_apart(tmp_path):
    sketch = steady()
    sketch.reply(600, None, 590, connection=1, flags=UNANSWERED)
    sketch.reply(600, None, 600, connection=2, flags=SILENT)
    sketch.reply(700, None, 650, connection=3, flags=UNANSWERED | PENDING)
    endpoint = only_endpoint(sketch.save(tmp_path / "x.ww", 700))
    assert [endpoint[key] for key in ("count", "max_ns", "connections", "unanswered", "pending",
                                      "silent_connections")] == [98, MS, 4, 1, 1, 1]


def test_a_server_that_answers_nothing_is_not_idle(tmp_path):
    sketch = ServerSketch("server")
    sketch.burst("server", 10, 899)
    sketch.reply(900, None, 10, reader="server", flags=UNANSWERED | PENDING)
    verdict = run_json("requests", sketch.save(tmp_path / "x.ww", 900))["verdict"]
    assert "0.89 s" in verdict and "comput" in verdict and "idle" not in verdict


@pytest.mark.parametrize("busy_until, is_stuck", [(1899, True), (1001, False)])
def test_a_hang_leads_the_verdict_and_a_long_poll_does_not(tmp_path, busy_until, is_stuck):
    sketch = steady()
    sketch.burst("server", 1000, busy_until)
    sketch.reply(1900, None, 1000, reader="server", flags=UNANSWERED | PENDING)
    verdict = run_json("requests", sketch.save(tmp_path / "x.ww", 1900))["verdict"]
    assert verdict.startswith("98 requests")
    assert ("no reply by the end, the oldest after 0.90 s" in verdict) == is_stuck


def test_report_gives_the_requests_verdict_and_blames_no_idleness(naps):
    report = run_json("report", naps)
    assert report["verdict"] == run_json("requests", naps)["verdict"]
    assert sum(cause["ns"] for cause in report["causes"]) == report["focus"]["elapsed_ns"]
    assert {cause["name"]: cause["ns"] / MS for cause in report["causes"]
            if cause["kind"] == "timer" and cause["name"] == "server"} == {"server": 96}
    assert not any(cause["kind"] == "network" for cause in report["causes"])
    assert set(run_json("report", DATA / "recordings/version-1/lock-behind-disk.ww")) <= set(report)


def test_report_leaves_a_busy_job_with_a_status_port_alone(tmp_path):
    sketch = ServerSketch("job", "job/status")
    sketch.burst("job", 1, 999)
    sketch.serve("job/status", 500, 1)
    assert "request" not in run_json("report", sketch.save(tmp_path / "x.ww", 1000))["verdict"]


def test_flame_draws_only_the_slow_paths(naps):
    lines = run("flame", "--slow", "--folded", naps).out.splitlines()
    assert sum(int(line.rpartition(" ")[2]) for line in lines) == 100 * MS


def test_flame_leaves_out_what_the_loop_did_for_other_requests(tmp_path):
    sketch = set_aside()
    sketch.burst("server", 640, 641.01, BY_TIMER)
    sketch.reply(641, "server", 600)
    path = sketch.save(tmp_path / "x.ww", 700)
    lines = run("flame", "--slow", "--folded", "--state", "sleep", path).out.splitlines()
    assert lines == [f"server;[timer: server] {round(38.5 * MS)}"]


def test_diff_gates_on_p99(tmp_path, naps):
    slower = napping(tmp_path / "slower.ww", nap=73)
    result = run_json("diff", naps, slower, "--fail-above", "p99=40%", status=3)
    assert (result["requests"]["before"]["p99_ns"], result["requests"]["after"]["p99_ns"]) == (
        50 * MS, 75 * MS)
    run("diff", naps, slower, "--fail-above", "p99=60%")
    run("diff", naps, slower, "--fail-above", "p99=20ms", status=3)
    run("diff", naps, slower, "--fail-above", "p50=1%")


def test_a_trace_with_no_requests_says_how_to_record_them(tmp_path):
    assert "whywait record -p" in run(
        "requests", ServerSketch("server").save(tmp_path / "x.ww", 100), status=1).err


def bursts():
    sketch = Sketch()
    for i in range(40):
        sketch.packet_wakes(100 * i, 0, "server", from_card=True).run(100 * i, 0, "server")
        if i == 20:
            sketch.run(2001, 0, None, "D").disk_wakes(2031, 0, "server").run(2031, 0, "server")
        sketch.run(100 * i + (32 if i == 20 else 2), 0, None, "S")
    return str(sketch.end(4000))


def test_bursts_stand_in_where_a_trace_has_no_socket_events():
    result = run_json("requests", "-", "--focus", "server", input=bursts())
    [endpoint] = result["endpoints"]
    assert result["source"] == "bursts" and "burst" in result["verdict"]
    assert (endpoint["p50_ns"], endpoint["max_ns"]) == (2 * MS, 32 * MS)
    assert [(cause["kind"], cause["ns"]) for cause in endpoint["slow"]["causes"]] == [
        ("disk", 30 * MS), ("cpu", 2 * MS)]


def frames():
    sketch = Sketch().run(0, 0, "app")
    for i in range(30):
        sketch.event(100 * i + 1, 0, f"tracing_mark_write: B|101|Choreographer#doFrame {i}")
        if i == 7:
            sketch.run(702, 0, None, "D").disk_wakes(742, 0, "app").run(742, 0, "app")
        sketch.event(100 * i + (46 if i == 7 else 6), 0, "tracing_mark_write: E|101")
    return str(sketch.end(3000))


def test_markers_are_requests_too():
    [endpoint] = run_json("requests", "-", "--span", "Choreographer#doFrame*",
                          input=frames())["endpoints"]
    assert (endpoint["count"], endpoint["p50_ns"], endpoint["max_ns"]) == (30, 5 * MS, 45 * MS)
    assert endpoint["slow"]["causes"][0]["kind"] == "disk"
    assert "Choreographer#doFrame" in run("requests", "-", "--span", "doFrame", input=frames(),
                                          status=1).err


def test_report_explains_one_span():
    report = run_json("report", "-", "--span", "Choreographer#doFrame 7", input=frames())
    assert report["focus"]["elapsed_ns"] == 45 * MS
    assert (report["causes"][0]["kind"], report["causes"][0]["ns"]) == ("disk", 40 * MS)
