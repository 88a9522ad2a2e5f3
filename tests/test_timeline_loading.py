"""What the timeline shows while its data is late, cut off or out of reach."""
import re
import signal

import pytest

from browser import console_errors, in_both_browsers, wait_until
from forwarder import forwarding
from sketch import MS
from timeline_page import Page, server_process, serving, thread_in, totals_of, write_page
from timeline_traces import rally, save

pytestmark = pytest.mark.browser
PING = 101


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return save(rally(12000)[0], tmp_path_factory.mktemp("rally"))


@pytest.fixture(autouse=True)
def forget_failed_requests(driver):
    yield
    driver.get("about:blank")
    console_errors(driver)


def zoom_without_waiting(page, start):
    page.js("const start = arguments[0];"
            "whywait.session.camera.jumpTo({start, end: start + 5e6});"
            "whywait.session.changed('view')", start)


def is_marked(page, row, time):
    """As not loaded, with nothing of the bar left to pass for the truth."""
    return "not loaded" in page.drawn_texts() and not (
        {"running", "scheduler"} & set(page.column(row, time, width=100)))


@pytest.mark.system
def test_rows_are_marked_while_the_server_is_suspended(driver, trace):
    with server_process(trace) as (server, url):
        page = Page(driver, url)
        row = page.row_of(PING)
        server.send_signal(signal.SIGSTOP)
        try:
            zoom_without_waiting(page, 3000 * MS)
            wait_until(lambda: page.text("#loading:not([hidden])") == "Loading…")
            assert is_marked(page, row, 3001 * MS)
        finally:
            server.send_signal(signal.SIGCONT)
        page.settle()
        assert not is_marked(page, row, 3001 * MS) and not page.text("#loading:not([hidden])")


@pytest.mark.system
@in_both_browsers
def test_the_page_recovers_from_a_dropped_link(driver, trace):
    with serving(trace) as url, forwarding(url) as link:
        page = Page(driver, link.url)
        row = page.row_of(PING)
        for start in 1000 * MS, 4000 * MS:
            link.dropped = True
            end = start + 4 * MS
            page.js("location.hash = arguments[0]",
                    f"#t={start}_{end}&range={start}_{end}&rows={row}.{row}")
            wait_until(lambda: "does not answer" in page.text("#loading:not([hidden])"))
            wait_until(lambda: is_marked(page, row, start + MS))
            assert not page.totals()
            link.dropped = False
            page.settle()
            assert "not loaded" not in page.drawn_texts()
            assert not page.text("#loading:not([hidden]), #failure:not([hidden])")
            assert page.totals() == totals_of(thread_in(trace, PING, start, end))


def test_a_page_that_is_cut_short_marks_what_it_lacks_and_shows_the_rest(driver, trace, tmp_path):
    path = write_page(trace, tmp_path)
    page = Page(driver, path.as_uri())
    row = page.row_of(PING)
    last = page.js("""const {manifest} = whywait.session.timeline;
        const [items] = manifest.tracks[manifest.threads[arguments[0]].states];
        return items.chunk + items.bounds.length - 2""", int(row[1:]))
    text = path.read_text()
    path.write_text(text[:re.search(f'id="c{last}">', text).end() + 10])
    page.open(path.as_uri())
    end = page.view[1]
    page.show(end - 5 * MS, end)
    assert is_marked(page, row, end - 4 * MS) and "cut short" in page.text("#failure")
    page.mouse(page.point(row, end - 4 * MS), page.point(row, end - 2 * MS), button=True)
    assert "cut short" in page.text("#details") and not page.totals()
    page.show(0, 5 * MS)
    assert "running" in page.column(row, 2 * MS, width=300)
