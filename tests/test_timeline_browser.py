"""The timeline's page in a browser, used with the mouse and the keys."""
import re

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.wait import WebDriverWait

from browser import console_errors, in_both_browsers
from sketch import MS, Sketch
from stacks import busy_and_waiting
from support import DATA, SHARED, needs_shared, run, run_json
from timeline_page import ENTER, ESCAPE, Page, serving, thread_in, totals_of
from timeline_traces import crowd, rally, relay, save

pytestmark = pytest.mark.browser
APP, READER = 101, 103


def shared(name):
    return pytest.param(SHARED / "traces" / name, marks=needs_shared, id=name)


def fixture(name):
    return pytest.param(DATA / name, id=name)


def check_range(page, trace, tid, start, end):
    row = page.row_of(tid)
    page.mouse(page.point(row, start), page.point(row, end), button=True)
    span = page.selected
    assert page.totals() == totals_of(thread_in(trace, tid, span["start"], span["end"]))
    return span


@pytest.mark.parametrize("trace", [
    fixture("stacks/lock-behind-disk-perf.data.zst"), fixture("process/parallel-build.txt.zst"),
    fixture("vm/tick-ipi.txt.zst"), shared("process/boot.dat"), shared("process/disk-io.dat"),
    shared("process/lock-behind-disk-perf.data"), shared("vm/disk-ipi.dat")])
def test_what_the_page_says_agrees_with_threads(open_page, trace):
    page = open_page(trace)
    assert page.text("#verdict").split() == run("report", trace).out.split("\n\n")[0].split()
    assert page.js("return performance.getEntriesByType('resource').length") == 0

    # The longest wait of the focus that another thread ended.
    wait = page.js("""return (async () => {
        const {timeline} = whywait.session;
        let best = {start: 0, end: 0};
        for (const thread of timeline.manifest.threads.filter(t => t.inFocus))
            await timeline.track(thread.states).eachItem(thread.span, item => {
                const longer = item.end - item.start > best.end - best.start;
                if (item.wake == 1 && item.key == 3 && longer)
                    best = {...item, tid: thread.tid, waker: timeline.thread(item.other).tid};
                return true;
            });
        return best;
    })()""")
    start, end, tid = wait["start"], wait["end"], wait["tid"]
    row, middle = page.row_of(tid), (start + end) / 2
    page.show(middle - 10 * (end - start), middle + 10 * (end - start))
    before = page.view
    page.mouse(page.point(row, middle))
    page.keys("ww")
    assert page.view[1] - page.view[0] < (before[1] -
                                          before[0]) / 2 and page.view[0] < middle < page.view[1]

    assert re.search(rf"sleep for .*woken by\t[^\n]*\({wait['waker']}\)",
                     page.hover(page.point(row, middle)), re.S)
    page.click(page.point(row, middle))
    assert page.selected == {"tid": tid, "start": start, "end": end}
    assert thread_in(trace, tid, start, end)["sleep_ns"] == end - start
    assert page.totals() == totals_of(thread_in(trace, tid))

    page.keys("[")
    waker = page.selected
    assert waker["tid"] == wait["waker"] and waker["start"] <= end <= waker["end"]
    running = thread_in(trace, waker["tid"], waker["start"], waker["end"])["running_ns"]
    assert running == waker["end"] - waker["start"]
    page.keys("]")
    assert page.selected["start"] == start

    page.keys(ESCAPE + "f")
    whole = page.view[1]
    check_range(page, trace, tid, max(middle - whole / 5, whole / 100),
                min(middle + whole / 5, whole * 0.99))


@in_both_browsers
def test_bars_lanes_and_tooltips_show_what_happened(open_page):
    page = open_page(relay(), "--focus", "app")
    app, reader = page.row_of(APP), page.row_of(READER)
    for row, ms, colour in [(app, 2, "running"), (app, 67, "scheduler"), (reader, 35, "io"),
                            ("disk0", 30, "read"), ("disk0", 85, "write")]:
        assert list(page.column(row, ms * MS)) == [colour]
    assert not page.column(app, 30 * MS) and not page.column("cpu0", 30 * MS)
    assert "read\t100 MB/s" in page.hover(page.point("disk0", 30 * MS))
    assert "write\t400 MB/s" in page.hover(page.point("disk0", 85 * MS))
    assert f"app ({APP})" in page.hover(page.point("cpu0", 90 * MS))
    tooltip = page.hover(page.point(reader, 30 * MS))
    assert "blocked on I/O for 40.00 ms" in tooltip and "woken by\tdisk 259:0" in tooltip
    assert page.hover(page.point("irq2", 50 * MS, down=8)) == tooltip
    assert "no stacks. Record them with" in page.click(page.point(reader, 30 * MS))


@in_both_browsers
def test_arrows_lead_from_the_disk_to_the_reader_to_the_app(open_page):
    page = open_page(relay(), "--focus", "app")
    app, reader = page.row_of(APP), page.row_of(READER)
    assert sorted(page.arrows) == [[50 * MS, "irq2", reader], [60 * MS, reader, app]]
    page.click(page.point(app, 90 * MS))
    page.keys("[")
    assert page.selected == {"tid": READER, "start": 52 * MS, "end": 70 * MS}
    page.keys("[[")
    assert page.selected == {"tid": READER, "start": 10 * MS, "end": 50 * MS}
    page.keys("..]")
    assert page.selected == {"tid": APP, "start": 70 * MS, "end": 100 * MS}


def test_a_cause_lights_up_its_path_and_a_range_totals_causes(open_page):
    page = open_page(relay(), "--focus", "app")
    app, reader = page.row_of(APP), page.row_of(READER)
    assert page.texts("#causes button")[0].startswith("waiting for disk 259:0")
    page.press("#causes button")
    assert set(page.column(reader, 30 * MS)) == {"io", "text"} and not page.column(app, 90 * MS)
    disk = str(page.js("return whywait.session.cause.id"))
    page.mouse(page.point(app, 30 * MS), page.point(app, 80 * MS), button=True)
    span, causes = page.selected, page.totals("cause")
    assert causes[disk] == 50 * MS - span["start"] and sum(
        causes.values()) == span["end"] - span["start"]
    page.keys(ESCAPE + ESCAPE)
    assert page.selected is None and "running" in page.column(app, 90 * MS)


def test_perfettos_habits(open_page, driver):
    page = open_page(relay())
    app = page.row_of(APP)
    origin = ScrollOrigin.from_viewport(*page.point(app, 65 * MS))
    ActionChains(driver).key_down("\ue009").scroll_from_origin(origin, 0,
                                                               -400).key_up("\ue009").perform()
    page.settle()
    start, end = page.view
    assert end - start < 50 * MS and (65 * MS - start) / (end - start) == pytest.approx(
        0.65, abs=0.01)
    page.keys("d")
    assert page.view[0] > start
    start = page.view[0]
    page.keys("a")
    assert page.view[0] < start
    page.show(50 * MS, 70 * MS)
    page.mouse(page.point(app, 65 * MS), page.point(app, 55 * MS), button=True, shift=True)
    assert page.view == pytest.approx([60 * MS, 80 * MS], rel=0.01) and page.selected is None
    page.click(page.point(app, 65 * MS))
    page.keys("fm")
    assert page.view == pytest.approx([59 * MS, 71 * MS])
    assert page.js("return whywait.session.marks.map(m => [m.start, m.end])") == [[
        60 * MS, 70 * MS
    ]]
    page.keys("s" * 8)
    assert page.view == [0, 100 * MS]
    page.keys("w" * 45)
    assert page.view[1] - page.view[0] < 100
    page.keys("?")
    assert "Zoom" in page.text("#help[open]")
    page.keys(ESCAPE)
    assert not page.text("#help[open]") and page.selected


@in_both_browsers
def test_search_sort_pin_and_the_url(open_page):
    page = open_page(relay())

    def names():
        return page.texts("[data-row^=t] .name")

    assert "--focus" in page.text("#notes") and names() == ["app", "reader"]
    page.press("#idle")
    assert names() == ["app", "daemon", "reader"]
    page.press("#sort [value=io]")
    assert names()[0] == "reader"
    page.press(f"[data-pin={page.row_of(APP)}]")
    page.keys("/DAE" + ENTER)
    assert sorted(names()) == ["app", "daemon"]
    page.press("#theme")
    page.show(55 * MS, 75 * MS)
    page.click(page.point(page.row_of(APP), 65 * MS))
    picture = "return [document.body.innerText, document.getElementById('plot').toDataURL()]"
    page.mouse((5, 5))
    before = page.js(picture)
    page.reload()
    assert page.js(picture) == before and page.js(
        "return document.documentElement.dataset.theme") == "dark"


def test_a_damaged_url_is_ignored(open_page):
    page = open_page(
        relay(),
        fragment="#t=9_x&interval=99_-1&flush=0_0&pin=t999.px.&sort=constructor&y=1e99&cause=7")
    assert page.view == [0, 100 * MS] and page.selected is None


def test_a_stall_of_a_millionth_of_the_trace_is_seen_and_can_be_picked(open_page):
    trace, stalled = rally(6000, stall_at=3000)
    page = open_page(trace)
    ping, time = page.row_of(101), stalled * MS
    while (length := page.view[1] - page.view[0]) > 100_000:
        assert page.column(ping, time, width=7)["io"] >= 2
        page.show(time - length / 16, time + length / 16)
    assert "blocked on I/O for 2.000 µs" in page.hover(page.point(ping, time + 1000))


@pytest.mark.system
def test_the_served_page_loads_detail_on_demand(driver, tmp_path):
    trace = save(rally(20000)[0], tmp_path)
    with serving(trace) as url:
        page = Page(driver, url)
        requests = "return performance.getEntriesByType('resource').map(entry => entry.name)"
        at_first = page.js(requests)
        check_range(page, trace, 101, 1000 * MS, 7000 * MS)
        assert len(page.js(requests)) > len(at_first) and all(
            name.startswith(url) for name in page.js(requests))
    assert not console_errors(driver)


def test_a_process_adds_up_its_threads_and_opens_into_them(open_page):
    page = open_page(crowd(100))
    assert "101 threads" in page.text("[data-row=p0]") and not page.texts("[data-row^=t]")
    assert page.column("p0", 20.5 * MS)["scheduler"] > page.column("p0", 99.5 * MS)["scheduler"]
    page.mouse(page.point("p0", 10 * MS), page.point("p0", 60 * MS), button=True)
    span = page.selected
    assert page.totals()["running"] == 2 * (span["end"] - span["start"])
    page.press("[data-toggle=p0]")
    page.press("[data-toggle=cpus]")
    assert "CPU 9" in page.text("#labels") and "main" in page.texts("[data-row^=t] .name")
    assert "running for 1.000 ms" in page.hover(page.point(page.row_of(201), 100.5 * MS))


def test_stacks_in_the_tooltip_and_a_ranges_flame_graph(open_page):
    page = open_page(busy_and_waiting())
    app = page.row_of(101)
    assert "schedule\nlock\nmain" in page.hover(page.point(app, 60 * MS))
    assert "try_to_wake_up\nunlock\nwork" in page.click(page.point(app, 60 * MS))
    page.mouse(page.point(app, 119 * MS), (1, page.point(app, 0)[1]), button=True)
    frames = page.js("return [...document.querySelectorAll('.flame div')].map(box => box.title)")
    assert {
        "parse\nrunning 20.0 ms", "sort\nrunning 10.0 ms", "lock\nrunnable 10.0 ms\nsleep 60.0 ms"
    } <= set(frames)


def test_of_many_disks_the_busiest_show_first(open_page):
    trace = Sketch().run(0, 0, "app")
    for minor in range(1, 7):
        trace.event(minor, 0, f"block_rq_complete: 8,{minor} R () 0 + {minor * 8} [0]", "h")
    page = open_page(trace.end(10))
    assert page.texts("[data-row^=disk] .name") == [
        "Disk 8:6", "Disk 8:5", "Disk 8:4", "3 quieter disks"
    ]
    page.press("[data-toggle=disks]")
    assert "Disk 8:1" in page.texts("[data-row^=disk] .name")


def test_a_broadcast_flush_is_drawn_and_linked_to_its_target(open_page):
    trace = DATA / "tlb" / "arm-2cpu.ww"
    page = open_page(trace)
    flushes = page.js("""return (async () => {
        const {timeline} = whywait.session, all = [];
        for (const {flushes, span, tid} of timeline.manifest.threads)
            await timeline.track(flushes)?.eachItem(span, item => all.push({...item, tid}) > 0);
        return all;
    })()""")
    remotes = [flush for flush in flushes if flush["key"] == 3]
    for cpu in run_json("tlb", trace)["cpus"]:
        waits = [flush["extra"] for flush in remotes if flush["number"] == cpu["cpu"]]
        assert (len(waits), max(waits)) == (cpu["synced_remote"]["count"],
                                            cpu["synced_remote"]["max_ns"])

    slowest = max(remotes, key=lambda flush: flush["extra"])
    row, wait = page.row_of(slowest["tid"]), slowest["extra"]
    assert f"vCPU {slowest['number']}" in page.text(f"[data-row={row}]")
    page.show(slowest["start"] - 2 * wait, slowest["end"] + wait)
    assert page.column(row, slowest["start"] - wait / 20)["flush"] >= 2
    work = slowest["end"] - slowest["start"]
    page.show(slowest["start"] - work, slowest["end"] + work)
    details = page.click(page.point(row, slowest["start"] + work / 2, down=27))
    assert "TLB flush: synced, remote" in details and "synced, origin" in details
    page.keys("f")
    origin, = [
        flush for flush in flushes
        if flush["broadcast"] == slowest["broadcast"] and flush["key"] == 2
    ]
    assert [ends for _, *ends in page.arrows] == [[page.row_of(origin["tid"]), row]]


def test_gaps_are_hatched_and_a_missing_disk_panel_is_explained(open_page):
    trace = Sketch().run(0, 0, "app").wake(20, 0, "other").lose(0).run(60, 0, "other", "S")
    page = open_page(trace.end(100))
    app = page.row_of(101)
    for row in (app, "cpu0"):
        assert list(page.column(row, 40 * MS, width=12)) == ["muted"]
    assert "events lost for 40.00 ms" in page.hover(page.point(app, 40 * MS))
    assert "lost" in page.text("#notes")
    assert "No block events. Record them with" in page.text("#labels")


@pytest.mark.parametrize("trace",
                         [fixture("stacks/names-perf.data.zst"),
                          shared("process/names.dat")])
def test_names_stay_text(open_page, trace):
    page = open_page(trace, fragment="#idle=1")
    threads = [
        one for one in run_json("threads", trace)["threads"] if re.search("[<>&\"']", one["name"])
    ]
    assert len(threads) >= 2
    tags = "return [...new Set([...document.querySelectorAll('*')].map(tag => tag.localName))]"
    ours = {*page.js(tags), "h2", "i", "table", "tr", "td", "th", "p", "code", "ol", "li", "button"}
    for thread in threads:
        row = page.row_of(thread["tid"])
        assert page.text(f"[data-row={row}] .name") == thread["name"]
        span = page.js("return whywait.session.timeline.thread(arguments[0]).span", int(row[1:]))
        page.show(span["start"], span["end"])
        assert f"All of {thread['name']} (" in page.click(
            page.point(row, (span["start"] + span["end"]) / 2))
        assert set(page.js(tags)) <= ours


def test_the_canvas_has_the_screens_resolution(open_page, driver):
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                           {"width": 1000, "height": 700, "deviceScaleFactor": 2, "mobile": False})
    try:
        page = open_page(relay())
        assert page.js(
            "const plot = document.getElementById('plot'); return plot.width / plot.clientWidth"
        ) == 2
        assert page.column(page.row_of(READER), 35 * MS) == {"io": 18 * 4}
    finally:
        driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_a_larger_window_shows_more_rows(open_page, driver):
    page = open_page(crowd(100), fragment="#toggle=p0&idle=1")
    size, before = driver.get_window_size(), page.texts("[data-row^=t]")
    driver.set_window_size(size["width"], size["height"] + 220)
    try:
        WebDriverWait(driver, 60).until(lambda _: len(page.texts("[data-row^=t]")) > len(before))
        assert page.js("return plot.clientHeight") == page.js("return scroller.clientHeight")
    finally:
        driver.set_window_size(size["width"], size["height"])
