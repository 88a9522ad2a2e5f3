"""`timeline` and `view` without a browser: the page's chunks, the chart and the server."""
import base64
import http.client
import itertools
import json
import os
import re
import socket
import struct
import time
import urllib.parse
import urllib.request
import xml.etree.ElementTree as xml
import zlib
from collections import Counter
from pathlib import Path

import pytest

from sketch import MS, Sketch
from support import DATA, run, run_json
from timeline_page import serving
from timeline_traces import crowd, rally, relay, save

LOCK = DATA / "process" / "lock-behind-disk.txt.zst"
KEYS = ["running", "runnable", "preempted", "sleep", "blocked", "unknown", "iowait", "gap"]
SVG = "{http://www.w3.org/2000/svg}"


def chunks_of(trace, *options):
    found = re.findall(r'id="c(\d+)">([^<]*)<', run("timeline", trace, *options).out)
    return {int(number): base64.b64decode(text) for number, text in found}


def manifest_of(chunks):
    return json.loads(zlib.decompress(chunks[0]))


def columns_of(chunk):
    data, at, columns = zlib.decompress(chunk), 0, []
    while at < len(data):
        width, count = struct.unpack_from("<BI", data, at)
        planes = data[at + 5:at + 5 + width * count]
        columns.append([int.from_bytes(planes[i::count], "little") for i in range(count)])
        at += 5 + width * count
    return columns


def level_totals(chunks, level):
    totals = Counter()
    for number in range(len(level["bounds"]) - 1):
        _, _, lengths, *rest = columns_of(chunks[level["chunk"] + number])
        if level["resolution"]:
            shares = zip(rest[1], rest[2])
        else:
            shares = zip((rest[2][look] for look in rest[1]), lengths)
        for key, amount in shares:
            totals[key] += amount
    return totals


def process_names(manifest):
    return [("  " * process["depth"]) + manifest["threads"][process["threads"][0]]["name"]
            for process in manifest["processes"]]


def chart_of(trace, folder, *options):
    run("timeline", trace, *options, "-o", folder / "chart.svg")
    return xml.parse(folder / "chart.svg").getroot()


def chart_texts(chart):
    return [text.text for text in chart.iter(SVG + "text")]


@pytest.mark.parametrize("window", [[], ["--from", "100ms", "--to", "2s"]])
def test_every_zoom_level_adds_up_to_the_threads_totals(tmp_path, window):
    trace = save(rally(6000, stall_at=3000)[0], tmp_path)
    chunks = chunks_of(trace, *window)
    manifest = manifest_of(chunks)
    for expected in run_json("threads", trace, *window)["threads"]:
        thread, = [one for one in manifest["threads"] if one["tid"] == expected["tid"]]
        levels = manifest["tracks"][thread["states"]]
        assert len(levels) > 1 and len(levels[0]["bounds"]) > 2
        for level in levels:
            totals = {KEYS[key]: ns for key, ns in level_totals(chunks, level).items()}
            assert totals.get("iowait", 0) == expected["iowait_ns"]
            for state in ("running", "runnable", "preempted", "sleep"):
                assert totals.get(state, 0) == expected[f"{state}_ns"]


@pytest.mark.parametrize("trace", [LOCK, DATA / "vm" / "two-vms.txt.zst"],
                         ids=lambda path: path.name)
def test_the_path_holds_the_reports_causes(trace):
    chunks = chunks_of(trace)
    manifest = manifest_of(chunks)
    report = manifest["report"]
    causes = {cause["id"]: (cause["kind"], cause["name"]) for cause in report["causes"]}
    drawn = Counter()
    for track in {report["path"], report["sharedPath"]} - {None}:
        for key, ns in level_totals(chunks, manifest["tracks"][track][0]).items():
            drawn[causes[report["pathKeys"][key]["cause"]]] += ns
    assert drawn == {(cause["kind"], cause["name"]): cause["ns"]
                     for cause in run_json("report", trace)["causes"]}
    assert report["verdict"].split() == run("report", trace).out.split("\n\n")[0].split()


def test_disks_count_what_info_counts(tmp_path):
    trace = save(relay(), tmp_path)
    disks = manifest_of(chunks_of(trace))["disks"]
    assert [(disk["read"], disk["written"]) for disk in disks] == [(3907 * 512, 7813 * 512),
                                                                   (4096, 0)]
    assert run_json("info", trace)["io"]["read_bytes"] == sum(disk["read"] for disk in disks)


def test_processes_are_in_tree_order_and_a_reused_pid_is_a_new_one(tmp_path):
    trace = Sketch().run(0, 0, "shell").run(0, 1, "other")
    for ms, parent_cpu, name, tid in [(1, 0, "first", 500), (2, 1, "stranger", 600),
                                      (6, 0, "second", 500)]:
        trace.event(ms, parent_cpu,
                    f"task_newtask: pid={tid} comm={name} clone_flags=1200000 oom_score_adj=0")
        trace.fork(ms, parent_cpu, name, tid).run(ms, 2, name).run(ms + 0.5, 2, None, "X")
    manifest = manifest_of(chunks_of(save(trace.end(10), tmp_path)))
    assert process_names(manifest) == ["shell", "  first", "  second", "other", "  stranger"]


def test_a_vm_is_grouped_with_its_vcpus_and_its_device():
    manifest = manifest_of(chunks_of(DATA / "vm" / "disk-timer.txt.zst"))
    first = manifest["processes"][0]
    roles = [(thread["name"], thread["role"])
             for thread in map(manifest["threads"].__getitem__, first["threads"])]
    assert first["vm"] and first["open"]
    assert roles[0] == ("crosvm_vcpu0", "vCPU") and ("virtio_blk", "device") in roles


def test_the_page_is_the_same_for_any_number_of_jobs():
    assert run("timeline", LOCK, "-j", "1").stdout == run("timeline", LOCK, "-j", "5").stdout


def test_a_page_past_the_limit_points_to_view_and_leaves_the_old_file(tmp_path):
    page = tmp_path / "page.html"
    page.write_text("the last good one")
    trace = save(rally(70000)[0], tmp_path)
    message = run("timeline", trace, "--max-size", "1", "-o", page, status=1).err
    assert "whywait view" in message and "--from" in message
    assert page.read_text() == "the last good one"
    run("timeline", trace, "--max-size", "1", "--to", "1s", "-o", page)
    assert page.read_text().endswith("</html>\n")


@pytest.mark.parametrize("arguments, status, words", [
    (["timeline", LOCK, "--focus", "nobody"], 1, "nobody"),
    (["timeline", LOCK, "--max-size", "0"], 2, "--max-size"),
    (["timeline", LOCK, "-o", "/nonexistent/page.html"], 1, "/nonexistent"),
    (["timeline", LOCK, "--request", "soon"], 2, "--request"),
    (["timeline", LOCK, "--request", "0.1s"], 1, "no requests"),
    (["timeline", LOCK, "--span", "frame"], 1, "no spans"),
    (["timeline", "-"], 1, "sched_switch"),
    (["view", "-"], 1, "sched_switch"),
    (["view", LOCK, "--port", "70000"], 2, "--port"),
])
def test_bad_input_is_named(arguments, status, words):
    result = run(*arguments, status=status, input=str(Sketch().wake(0, 0, "app").end(1)))
    assert words in result.err and not result.out


def test_a_trace_of_one_instant_gets_its_page_and_chart(tmp_path):
    trace = save(Sketch().run(0, 0, "app"), tmp_path)
    assert manifest_of(chunks_of(trace))["span"] == {"start": 0, "end": 0}
    assert "CPU 0" in chart_texts(chart_of(trace, tmp_path))


def test_the_chart_draws_each_state_where_it_was(tmp_path):
    chart = chart_of(save(relay(), tmp_path), tmp_path, "--focus", "app")
    texts = chart_texts(chart)
    assert {"app 101", "reader 103", "Disk 8:0", "waiting for I/O", "40.0 ms"} <= set(texts)
    assert "daemon 102" not in texts and any(text.startswith("app took") for text in texts)

    def runs(style):
        paths = [path.get("d") for path in chart.iter(SVG + "path") if path.get("class") == style]
        return [(int(x), int(width))
                for x, width in re.findall(r"M(\d+) \d+h(\d+)", "".join(paths))]

    (left, width), = runs("io")
    per_ms = width / 40
    assert (left + 50 * per_ms, 10 * per_ms) in runs("scheduler")
    assert (left + 70 * per_ms, 10 * per_ms) in runs("write")


def test_the_chart_is_legible_in_a_column_and_shows_the_wait_that_its_verdict_names(tmp_path):
    trace = Sketch().run(0, 0, "app").run(10, 0, None, "S").timer_wakes(90, 0, "app")
    chart = chart_of(save(trace.run(91, 0, "app").end(100), tmp_path), tmp_path, "--focus", "app")
    sizes = re.findall(r"font(?:-size)?:(\d+)px", chart.find(SVG + "style").text)
    assert min(map(int, sizes)) * 830 / int(chart.get("width")) >= 10
    texts = chart_texts(chart)
    assert texts.count("app sleeping on a timer: 80.0 ms, 80%") == 2 and "80.0 ms" in texts
    assert "timer tint" in [path.get("class") for path in chart.iter(SVG + "path")]
    assert not any(re.search("runqueue|<idle>", text) for text in texts)


def test_the_chart_tells_a_process_from_its_first_thread(tmp_path):
    texts = chart_texts(chart_of(save(crowd(4), tmp_path), tmp_path, "--focus", "main"))
    assert {"main (5 threads)", "main 101"} <= set(texts)


def test_the_chart_states_its_window_and_its_losses(tmp_path):
    trace = Sketch().run(0, 0, "app").wake(20, 0, "other").lose(0).run(60, 0, "other", "S")
    chart = chart_of(save(trace.end(100), tmp_path), tmp_path, "--to", "90ms")
    words = " ".join(chart_texts(chart))
    assert "from 0 s to 0.09 s" in words and "lost in 1 place" in words


def test_a_short_stall_shows_in_the_chart(tmp_path):
    chart = chart_of(save(rally(6000, stall_at=3000)[0], tmp_path), tmp_path)
    assert [path.get("class") for path in chart.iter(SVG + "path")].count("io") == 1


def test_names_stay_text_in_the_chart(tmp_path):
    trace = Sketch().run(0, 0, "</text><a>&").run(5, 0, "]]>\x01", "S").end(10)
    chart = chart_of(save(trace, tmp_path), tmp_path)
    assert {"</text><a>& 101", "]]>\\x01 102"} <= set(chart_texts(chart))


def test_a_large_process_gets_a_sum_of_its_threads(tmp_path):
    chunks = chunks_of(save(crowd(100), tmp_path))
    manifest = manifest_of(chunks)
    process, = manifest["processes"]
    for level in manifest["tracks"][process["sum"]]:
        assert level_totals(chunks, level)[0] == (100 + 102) * MS


def get(url, method="GET", **headers):
    address = urllib.parse.urlsplit(url)
    connection = http.client.HTTPConnection(address.hostname, address.port, timeout=60)
    try:
        connection.request(method, address.path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


@pytest.mark.system
def test_the_server_gives_the_chunks_that_the_page_embeds():
    chunks = chunks_of(LOCK)
    with serving(LOCK) as url:
        assert {number: get(f"{url}chunk/{number}")[1] for number in chunks} == chunks
        for name in (f"chunk/{len(chunks)}", "chunk/-1", "chunk/", "chunk/1x", "other"):
            assert get(url + name)[0] == 404


@pytest.mark.system
def test_the_server_wants_its_secret_and_a_loopback_host():
    with serving(LOCK) as url, serving(LOCK) as second:
        address = urllib.parse.urlsplit(url)
        root = f"http://{address.netloc}"
        assert re.fullmatch("/[0-9a-f]{32}/", address.path)
        assert get(url)[0] == get(url, Host="localhost:1234")[0] == 200
        for path in ("/", "/chunk/0", address.path[:-2] + "/", urllib.parse.urlsplit(second).path):
            assert get(root + path)[0] == 403
        for host in ("example.invalid", "localhost.example.invalid", "127.0.0.1.invalid:80", ""):
            assert get(url, Host=host)[0] == 403
        assert get(url, "POST")[0] == 405
        tables = [Path("/proc/net", name) for name in ("tcp", "tcp6")]
        rows = [
            line.split() for table in tables if table.exists()
            for line in table.read_text().splitlines()
        ]
        listening = [
            row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{address.port:04X}")
        ]
        assert listening == [f"{socket.htonl(0x7F000001):08X}:{address.port:04X}"]


@pytest.mark.system
def test_a_port_in_use_is_named():
    with serving(LOCK) as url:
        port = urllib.parse.urlsplit(url).port
        assert f"127.0.0.1:{port}" in run("view", LOCK, "--port", port, status=1).err


@pytest.mark.system
def test_view_opens_the_browser_where_there_is_one(tmp_path):
    opener, opened = tmp_path / "xdg-open", tmp_path / "opened"
    opener.write_text(f'#!/bin/sh\necho "$1" >{opened}.new && mv {opened}.new {opened}\n')
    opener.chmod(0o755)
    with serving(LOCK, env={
            **os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}",
            "DISPLAY": "none"
    }) as url:
        for _ in itertools.takewhile(lambda _: not opened.exists(), range(3000)):
            time.sleep(0.01)
        assert opened.read_text().strip() == url


@pytest.mark.system
def test_the_address_may_lack_its_last_slash():
    with serving(LOCK) as url:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url[:-1]) as page:
            assert page.url == url and b"<html" in page.read()
        assert get(url[:-1] + "x")[0] == 403


@pytest.mark.parametrize("command", [["timeline", LOCK], ["flame", LOCK], ["diff", LOCK, LOCK]])
def test_a_name_that_promises_another_format_is_refused(command, tmp_path):
    assert ".svg" in run(*command, "-o", tmp_path / "x.PNG", status=2).err
    assert not list(tmp_path.iterdir())
