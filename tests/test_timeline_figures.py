"""The names and figures on the timeline's page, against those that a trace was built with."""
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from server_sketch import BY_TIMER, ENDPOINT, ServerSketch
from sketch import MS, Sketch
from support import DATA, SHARED, needs_root, needs_shared, run, run_json
from timeline_page import ENTER, ESCAPE
from timeline_traces import relay, save
from vm_support import Host

pytestmark = pytest.mark.browser
FLUSHES = DATA / "tlb" / "arm-2cpu.ww"
ALL_FLUSHES = """return (async () => {
    const {timeline} = whywait.session, all = [];
    for (const {flushes, tid} of timeline.manifest.threads)
        await timeline.track(flushes)?.eachItem({start: 0, end: Infinity}, item =>
            all.push([item.start - item.extra, item.start, item.end, item.broadcast, tid]) > 0);
    return all;
})()"""


def test_a_window_keeps_the_rate_of_a_request_that_it_cuts(open_page):
    page = open_page(relay(), "--from", "30ms", "--to", "85ms")
    assert {"read, peak 100 MB/s", "write, peak 400 MB/s"} <= set(page.drawn_texts())
    assert "from 0.03 s to 0.085 s" in page.text("#notes .caveats")
    assert "for at least 20.00 ms" in page.hover(page.point(page.row_of(103), 40 * MS))


def test_a_window_keeps_the_times_and_the_broadcasts_of_flushes_that_it_cuts(open_page):
    whole = open_page(FLUSHES).js(ALL_FLUSHES)
    start, end = 11_200 * MS, 11_250 * MS
    touching = [flush for flush in whole if flush[0] <= end and flush[2] >= start]
    broadcasts = {flush[3] for flush in touching} - {0}
    expected = [flush for flush in whole if flush in touching or flush[3] in broadcasts]
    assert any(flush[1] < start for flush in expected)
    assert open_page(FLUSHES, "--from", "11.2s", "--to", "11.25s").js(ALL_FLUSHES) == expected


def test_overlapping_flush_waits_are_counted_and_not_summed(open_page):
    page = open_page(FLUSHES)
    flushes = [flush for flush in page.js(ALL_FLUSHES) if flush[1] > flush[0]]
    first, second = max(((a, b) for a, b in zip(flushes, flushes[1:])
                         if a[4] == b[4] and b[0] < a[1]), key=lambda pair: pair[1][1] - pair[0][0])
    page.row_of(first[4])
    page.show(first[0], second[1])
    captions = [text.split() for text in page.drawn_texts() if "flushes wait, up to" in text]
    units = {"ms": MS, "µs": 1000, "s": 1000 * MS}
    assert captions
    for count, *_, value, unit, _ in captions:
        assert int(count) > 1 and any(
            float(value) * units[unit] == pytest.approx(flush[1] - flush[0], rel=0.005)
            for flush in flushes)


def test_a_run_names_the_thread_that_it_woke_first(open_page):
    """`early` is waiting for `boss` again by the time that `late` is woken."""
    trace = Sketch().run(0, 1, "early").run(0, 2, "late").run(0, 0, "boss")
    trace.run(1, 1, None, "S").run(1, 2, None, "S")
    trace.wake(10, 0, "early").run(11, 1, "early").run(12, 1, None, "S")
    trace.wake(20, 0, "late").run(21, 2, "late").wake(30, 0, "early").run(31, 1, "early")
    page = open_page(trace.end(40))
    assert "first woke\tearly" in page.hover(page.point(page.row_of(trace.tid("boss")), 15 * MS))


def test_a_moment_that_two_vcpus_share_is_split_by_height_and_has_no_steps(open_page):
    host = Host().busy("crosvm_vcpu0", 0, 100).busy("crosvm_vcpu1", 40, 60)
    page = open_page(host.at(100, host.end))
    page.show(49.9 * MS, 50.1 * MS)
    assert not [text for text in page.drawn_texts() if "computing" in text]
    page.show(50 * MS, 50 * MS + 2000)
    assert set(page.hover(page.point("path", 50 * MS + 500)).splitlines()) == {
        "Several vCPUs share this moment", "50% crosvm_vcpu0 computing",
        "50% crosvm_vcpu1 computing"}
    page.show(0, 100 * MS)
    assert page.drawn_texts().count("crosvm_vcpu0 computing, 40.0 ms") == 2


def test_losses_are_stated_where_they_cannot_be_folded_away(open_page):
    trace = Sketch().run(0, 0, "app").wake(20, 0, "other").lose(0).run(60, 0, "other", "S")
    assert "lost in 1 place" in open_page(trace.end(100)).text("#notes > .caveats")


def test_a_name_is_found_although_the_kernel_cut_it(open_page):
    page = open_page(DATA / "process" / "lock-behind-disk.txt.zst")
    page.keys("/" + page.text("#verdict").split()[0] + ENTER)
    assert "lock-behind-dis" in page.texts("[data-row^=t] .name")


def test_markers_are_drawn_under_their_thread_and_select_their_span(open_page):
    trace = Sketch().run(0, 0, "app")
    trace.event(10, 0, "tracing_mark_write: B|101|frame <1>")
    trace.event(20, 0, "tracing_mark_write: B|101|layout").run(25, 0, None, "S")
    trace.timer_wakes(45, 0, "app").run(45, 0, "app")
    trace.event(50, 0, "tracing_mark_write: E|101").event(70, 0, "tracing_mark_write: E|101")
    page = open_page(trace.end(100))
    row = "m" + page.row_of(101)[1:]
    assert {"frame <1>, 60.0 ms", "layout, 30.0 ms"} <= set(page.drawn_texts())
    assert "frame <1>\ntook\t60.00 ms" in page.hover(page.point(row, 30 * MS, down=7))
    assert "layout: 30.00 ms of app" in page.click(page.point(row, 30 * MS, down=22))
    assert (page.totals()["running"], page.totals()["sleep"]) == (10 * MS, 20 * MS)
    page.keys("/FRAME" + ENTER + "n")
    assert page.selected == {"tid": None, "start": 10 * MS, "end": 70 * MS}
    before = page.picture()
    page.reload()
    assert page.picture() == before


@pytest.fixture
def naps(tmp_path):
    """A server with two slow requests among quick ones."""
    sketch = ServerSketch("server")
    for i in range(98):
        sketch.serve("server", 10 + 5 * i, 1)
    for start, nap in (600, 48), (800, 68):
        sketch.burst("server", start, start + 1)
        sketch.burst("server", start + 1 + nap, start + 2.01 + nap, BY_TIMER)
        sketch.reply(start + 2 + nap, "server", start)
    return sketch.save(tmp_path / "server.ww", 1000)


def open_command(open_page, command):
    _, _, trace, *options = shlex.split(command)
    return open_page(Path(trace), *options)


def test_the_command_for_a_slow_request_opens_the_page_on_it(open_page, naps):
    second = run_json("requests", naps)["endpoints"][0]["slowest"][1]
    page = open_command(open_page, second["command"])
    assert page.totals("kind") == {"timer": 48 * MS, "cpu": 2 * MS}
    assert page.view == pytest.approx([595 * MS, 655 * MS])
    page.keys(ESCAPE)
    page.reload()
    assert page.selected is None


def test_the_command_for_a_slow_span_opens_the_page_on_it(open_page, tmp_path):
    trace = Sketch().run(0, 0, "app")
    for start, nap in (10, 30), (50, 20):
        trace.event(start, 0, f"tracing_mark_write: B|101|frame {start}")
        trace.run(start + 1, 0, None, "S").timer_wakes(start + 1 + nap, 0, "app")
        trace.run(start + 1 + nap, 0, "app").event(start + 2 + nap, 0, "tracing_mark_write: E|101")
    spans = run_json("requests", save(trace.end(100), tmp_path), "--span", "frame *")
    page = open_command(open_page, spans["endpoints"][0]["slowest"][1]["command"])
    assert "span of 22.00 ms" in page.text("#details") and "took 22.0 ms" in page.text("#verdict")
    assert page.totals("kind") == {"timer": 20 * MS, "cpu": 2 * MS}


def test_a_request_lights_up_its_own_path(open_page, naps):
    page = open_page(naps)
    assert f"slow request of 50.00 ms\nto\t{ENDPOINT}" in page.hover(
        page.point("requests", 620 * MS, down=7))
    page.click(page.point("requests", 620 * MS, down=7))
    assert page.totals("kind") == {"timer": 48 * MS, "cpu": 2 * MS}
    row = page.row_of(100)
    assert "text" in page.column(row, 620 * MS) and "text" not in page.column(row, 820 * MS)
    page.keys(ESCAPE)
    page.press("[data-slowest]")
    assert page.totals("kind") == {"timer": 68 * MS, "cpu": 2 * MS}
    assert "server sleeping on a timer, 68.0 ms" in page.drawn_texts()
    page.keys("rr")
    assert page.totals("kind") == {"cpu": 1 * MS}
    before = page.picture()
    page.reload()
    assert page.picture() == before


@needs_shared
def test_a_guests_task_is_under_its_vm_and_leads_to_the_hosts_thread(open_page):
    kinds = SHARED / "traces" / "vm-kinds"
    page = open_page(kinds / "host-guest.dat.zst", "--guest", kinds / "host-guest.guest.dat.zst")
    names = page.texts("[data-row] .name")
    assert names.index("vm153") < names.index("g in vm153") < names.index("sh")
    waits = "m" + page.row_of(10_000_114)[1:]
    page.show(2020 * MS, 2030 * MS)
    assert "waiting for IO io" in page.hover(page.point(waits, 2025 * MS, down=7))
    assert "thread\tIO io (151)" in page.click(page.point(waits, 2025 * MS, down=7))


@pytest.mark.system
@needs_root
def test_a_recording_shows_commands_resources_and_code(open_page, tmp_path):
    source = tmp_path / "reader.c"
    source.write_text("""#include <fcntl.h>
        #include <unistd.h>
        int main(int argc, char **argv) { return read(open(argv[1], O_RDWR), &argc, 1) < 0; }""")
    subprocess.run(["cc", "-g", "-o", "reader", source], cwd=tmp_path, check=True)
    for name in "left.fifo", "right.fifo":
        os.mkfifo(tmp_path / name)
    script = ("./reader left.fifo & ./reader right.fifo & sleep 0.5;"
              " echo >left.fifo; echo >right.fifo; wait")
    run("record", "-o", "readers.ww", "--", "sh", "-c", script, cwd=tmp_path)
    page = open_page(tmp_path / "readers.ww", fragment="#q=reader")
    assert {"reader left.fifo", "reader right.fifo"} <= set(page.texts("[data-row^=t] .name"))
    page.keys("/./reader right" + ENTER)
    wait = page.js("""return (async () => {
        const {timeline, layout} = whywait.session, waits = [];
        const {thread} = layout.rows.findLast(row => row.thread?.name == "reader");
        await timeline.track(thread.states).eachItem(thread.span, item =>
            timeline.siteOf(item)?.call != "read" || waits.push({...item, tid: thread.tid}) > 0);
        return waits.find(({key}) => key == 3);
    })()""")
    page.show(wait["start"], wait["end"])
    tooltip = page.hover(page.point(page.row_of(wait["tid"]), (wait["start"] + wait["end"]) / 2))
    assert "command\t./reader right.fifo" in tooltip and "in code\tmain (reader.c:3)" in tooltip
    assert re.search(r"waited on\tpipe \S*right.fifo", tooltip)
