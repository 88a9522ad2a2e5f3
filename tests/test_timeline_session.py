"""The timeline's page where two features meet: pins, ranges, searches, marks and links."""
import random

import pytest
from selenium.webdriver.common.actions.action_builder import ActionBuilder

from browser import in_both_browsers, narrow_screen, off_screen, wait_until
from sketch import MS
from support import DATA
from timeline_page import DOWN, ENTER, ESCAPE, RIGHT, UP, threads_in, totals_of
from timeline_traces import crowd, relay

pytestmark = pytest.mark.browser
LOCK = DATA / "process" / "lock-behind-disk.txt.zst"
APP, READER = 101, 103


def tids_by_name(trace):
    return {thread["name"]: thread["tid"] for thread in threads_in(trace)}


def expected_totals(page, trace, tids):
    span = page.selected
    return totals_of(*(thread for thread in threads_in(trace, span["start"], span["end"])
                       if thread["tid"] in tids))


def test_a_drag_to_a_pinned_threads_own_row_counts_only_the_rows_crossed(open_page):
    page, tids = open_page(LOCK), tids_by_name(LOCK)
    second, third = (page.row_of(tids[name]) for name in ("worker-2", "worker-3"))
    page.press(f"[data-pin={third}]")
    page.mouse(page.point(second, 200 * MS), page.point(third, 400 * MS, nth=1), button=True)
    assert page.totals() == expected_totals(page, LOCK, {tids["worker-2"], tids["worker-3"]})
    assert page.shaded_rows() == {second, third}


def test_an_open_processs_bar_is_counted_as_it_is_shaded(open_page, tmp_path):
    page = open_page(crowd(4), fragment="#idle=1")
    if not page.texts("[data-row^=t]"):
        page.press("[data-toggle=p0]")
    page.mouse(page.point("p0", 1 * MS), page.point(page.row_of(101), 5 * MS), button=True)
    assert page.totals() == expected_totals(page, tmp_path / "trace.txt", range(101, 106))
    assert len(page.shaded_rows()) == 1 + 5


def test_a_range_keeps_its_threads_when_the_rows_change(open_page):
    page, tids = open_page(LOCK), tids_by_name(LOCK)
    rows = [page.row_of(tids[name]) for name in ("worker-1", "worker-2")]
    page.mouse(page.point(rows[0], 200 * MS), page.point(rows[1], 400 * MS), button=True)
    expected = expected_totals(page, LOCK, {tids["worker-1"], tids["worker-2"]})
    for change, shaded in [(lambda: page.press("#sort [value=scheduler]"), rows),
                           (lambda: page.press("#idle"), rows),
                           (lambda: page.keys("/worker-2" + ENTER), rows[1:])]:
        change()
        assert page.totals() == expected and page.shaded_rows() == set(shaded)
        page.reload()
        assert page.totals() == expected and page.shaded_rows() == set(shaded)


def test_the_axis_keeps_its_ticks_inside_a_range_or_a_mark(open_page):
    page = open_page(relay())
    app = page.row_of(APP)
    page.mouse(page.point(app, 20 * MS), page.point(app, 80 * MS), button=True)
    page.keys("fm")
    page.show(40 * MS, 50 * MS)
    for _ in "range and mark", "mark alone":
        ticks = page.js("""
            const {data} = axis.getContext('2d').getImageData(0, 7, axis.width, 1);
            return data.filter((value, i) => i % 4 == 0 && value < 120).length""")
        assert ticks >= 8 and "0.042 s" in page.drawn_texts("axis")
        page.keys(ESCAPE)


def test_a_search_shows_its_match_whatever_was_opened_or_closed(open_page):
    page = open_page(crowd(100))
    page.press("[data-toggle=p0]")
    opened = page.texts("[data-row^=t] .name")
    page.keys("/worker42" + ENTER)
    assert page.texts("[data-row^=t] .name") == ["worker42"]
    page.press("[data-toggle=p0]")
    assert not page.texts("[data-row^=t]")
    page.keys("/worker43" + ENTER)
    assert page.texts("[data-row^=t] .name") == ["worker43"]
    page.keys(ESCAPE)
    assert page.texts("[data-row^=t] .name") == opened


@in_both_browsers
def test_a_double_click_on_a_low_row_fits_the_interval_first_clicked(open_page, driver):
    page = open_page(crowd(100), fragment="#toggle=p0&idle=1")
    row = page.js("""const {layout, height} = whywait.session;
        return layout.rows[layout.indexAt(height - 40, 0)].id""")
    point = page.point(row, 0.5 * MS)
    actions = ActionBuilder(driver, duration=0)
    actions.pointer_action.move_to_location(*point).click().pause(0.15).click()
    actions.perform()
    page.settle()
    span = page.selected
    assert page.js("return 't' + whywait.session.selection.place.thread.id") == row
    assert page.view[1] == pytest.approx(1.2 * span["end"], rel=0.01)


def test_a_link_keeps_the_scroll_position_and_which_marks_are_kept(open_page):
    page = open_page(crowd(100), fragment="#toggle=p0&idle=1")
    page.click(page.point(page.row_of(105), 2 * MS))
    page.keys("M.m")
    page.js("scroller.scrollTop = 1e6")
    wait_until(lambda: page.js("return whywait.session.scroll") > 1000)
    before = page.picture()
    page.reload()
    assert page.picture() == before
    assert page.js("return whywait.session.marks.map(mark => mark.kept)") == [True, False]


def test_the_address_follows_while_the_mouse_keeps_moving(open_page):
    page = open_page(relay())
    points = [page.point(page.row_of(READER), ms * MS) for ms in (30, 60)]
    assert page.js("""const points = arguments[0];
        return (async () => {
            whywait.session.rearrange({sort: "name"});
            for (let move = 0; move < 200 && !location.hash.includes("sort=name"); move++) {
                const [clientX, clientY] = points[move % 2];
                plot.dispatchEvent(new PointerEvent("pointermove", {clientX, clientY}));
                await new Promise(resolve => setTimeout(resolve, 20));
            }
            return location.hash.includes("sort=name");
        })()""", points)


@in_both_browsers
def test_the_keys_alone_select_and_pin(open_page):
    page = open_page(relay())
    page.keys(RIGHT)
    assert page.selected == {"tid": APP, "start": 5 * MS, "end": 60 * MS}
    page.keys(DOWN)
    assert page.selected == {"tid": READER, "start": 10 * MS, "end": 50 * MS}
    page.keys(RIGHT + RIGHT + UP + "p")
    assert page.selected == {"tid": APP, "start": 60 * MS, "end": 70 * MS}
    assert page.texts("[data-row^=t] .name").count("app") == 2


def test_a_match_that_lived_outside_the_view_is_brought_into_it(open_page):
    page = open_page(DATA / "process" / "parallel-build.txt.zst")
    last = page.js("return whywait.session.timeline.manifest.threads"
                   ".filter(thread => thread.born && thread.states !== null).at(-1)")
    page.show(0, last["span"]["start"] / 2)
    page.keys(f"/{last['tid']}" + ENTER)
    assert page.selected["tid"] == last["tid"] and page.view[1] > last["span"]["start"]


def test_the_controls_and_the_legend_fit_a_narrow_screen(open_page, driver):
    with narrow_screen(driver, 380):
        page = open_page(LOCK)
        page.js("verdict.textContent = verdict.textContent.repeat(3)")  # as long as they get
        page.keys(RIGHT)
        assert not off_screen(driver, "header :is(button, input, select), footer span, .close")
        assert page.js("return details.scrollWidth <= details.clientWidth")


class Walk:
    """Random use of a page. It knows which threads a drag crossed from the labels alone."""

    def __init__(self, page, seed):
        self.page, self.chance, self.tids = page, random.Random(seed), None
        self.row_tids = page.js("""const {threads, processes} = whywait.session.timeline.manifest;
            return Object.fromEntries([...threads.map(one => ['t' + one.id, [one.tid]]),
                ...processes.map(one =>
                    ['p' + one.id, one.threads.map(id => threads[id].tid)])])""")

    def bars(self):
        """The middle and the id of each bar that can be seen, from the top."""
        return sorted(self.page.js("""return [...document.querySelectorAll('.label:has(.pin)')]
            .map(label => [Math.round(label.getBoundingClientRect().top + 10), label])
            .filter(([y, label]) => document.elementFromPoint(20, y)?.closest('.label') == label)
            .map(([y, label]) => [y, label.dataset.row])"""))

    def pin(self):
        if bars := self.bars():
            right = self.page.js("return labels.offsetWidth")
            self.page.mouse((right - 12, self.chance.choice(bars)[0]), button=True)

    def sort(self):
        self.page.press(f"#sort [value={self.chance.choice(['tree', 'cpu', 'io', 'name'])}]")

    def search(self):
        query = self.chance.choice([ESCAPE, ESCAPE, "worker", "o", "er-2"])
        self.page.keys("/" + query)
        self.page.js("scroller.focus()")

    def idle(self):
        if self.page.texts("#idle:not([hidden])"):
            self.page.press("#idle")

    def zoom(self):
        self.page.mouse((self.chance.randrange(300, 1200), 400))
        self.page.keys(self.chance.choice("wwsad") * 2)

    def scroll(self):
        self.page.js("scroller.scrollTop = arguments[0]; return new Promise(done =>"
                     " requestAnimationFrame(() => requestAnimationFrame(done)))",
                     self.chance.randrange(400))
        self.page.settle()

    def drag(self):
        if not (bars := self.bars()):
            return
        ends = [self.chance.choice(bars)[0] for _ in range(2)]
        left = self.chance.randrange(300, 700)
        self.page.mouse((left, ends[0]), (left + self.chance.randrange(20, 500), ends[1]),
                        button=True)
        self.tids = {tid for y, row in bars if min(ends) <= y <= max(ends)
                     for tid in self.row_tids[row]}

    def reload(self):
        before = self.page.picture()
        self.page.reload()
        assert self.page.picture() == before

    def check(self, trace):
        if self.tids:
            assert self.page.totals() == expected_totals(self.page, trace, self.tids)
            span, (start, end) = self.page.selected, self.page.view
            if min(span["end"], end) - max(span["start"], start) < (end - start) / 100:
                return  # the range is out of sight
            threads = {row for _, row in self.bars() if row[0] == "t"}
            assert self.page.shaded_rows() & threads == {
                row for row in threads if self.row_tids[row][0] in self.tids}


@pytest.mark.parametrize("driver, trace, seed", [
    ("chromium", LOCK, 1), ("chromium", DATA / "stacks" / "lock-behind-disk-perf.data.zst", 2),
    ("firefox", LOCK, 3)], indirect=["driver"])
def test_a_random_walk_agrees_with_threads_and_with_its_own_link(open_page, trace, seed):
    walk = Walk(open_page(trace), seed)
    steps = [walk.pin, walk.sort, walk.search, walk.idle, walk.zoom, walk.scroll, walk.drag,
             walk.drag, walk.reload] * 2
    walk.chance.shuffle(steps)
    for step in [walk.drag, *steps, walk.reload]:
        step()
        walk.check(trace)
