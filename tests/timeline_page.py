"""Drives the timeline's page as a user does: with the mouse and the keys."""
import contextlib
import subprocess

from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.support.wait import WebDriverWait

from support import WHYWAIT

STATES = ["running", "runnable", "preempted", "sleep", "blocked", "unknown", "iowait"]


@contextlib.contextmanager
def serving(trace, *options, env=None, stdin=None):
    """Runs `whywait view`, and gives its address."""
    command = [WHYWAIT, "view", trace, *options, *([] if env else ["--no-open"])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          env=env, stdin=stdin) as server:
        try:
            url = server.stdout.readline().strip()
            assert url, server.stderr.read()
            yield url
        finally:
            server.terminate()
        assert server.wait(timeout=60) == 0, server.stderr.read()


class Page:
    def __init__(self, driver, url):
        self.driver = driver
        driver.set_script_timeout(300)
        driver.get("about:blank")
        driver.get(url)
        WebDriverWait(driver, 120, 0.02).until(lambda _: self.js("return 'whywait' in window"))
        self.settle()

    def js(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def settle(self):
        self.js("return whywait.settled()")

    def texts(self, selector):
        return self.js("return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)",
                       selector)

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def press(self, selector):
        self.driver.find_element("css selector", selector).click()
        self.settle()

    def keys(self, keys):
        ActionChains(self.driver).send_keys(keys).perform()
        self.settle()

    @property
    def view(self):
        return self.js("const {start, end} = whywait.session.camera.view; return [start, end]")

    def show(self, start, end):
        self.js("whywait.session.camera.jumpTo({start: arguments[0], end: arguments[1]});"
                "whywait.session.changed('view')", start, end)
        self.settle()

    def row_of(self, tid):
        """Scrolls to the thread's row, and gives its id."""
        row = self.js(
            "const {session} = whywait;"
            "const thread = session.timeline.manifest.threads.findLast(t => t.tid == arguments[0]);"
            "session.reveal(thread); return 't' + thread.id", tid)
        self.settle()
        return row

    def point(self, row, time, down=10):
        """Where that row has that time, in the window; `down` is from the row's top."""
        return self.js(
            """
            const [row, time, down] = arguments;
            const plot = document.getElementById('plot').getBoundingClientRect();
            const label = document.querySelector(`[data-row=${row}]`).getBoundingClientRect();
            return [plot.left + whywait.session.xOf(time), label.top + down].map(Math.round)""",
            row, time, down)

    def mouse(self, *points, button=False, shift=False):
        """Moves through the points, with the button down from the first to the last."""
        if shift:
            ActionChains(self.driver).key_down("\ue008").perform()
        actions = ActionBuilder(self.driver, duration=0)
        actions.pointer_action.move_to_location(*points[0])
        if button:
            actions.pointer_action.pointer_down()
        for point in points[1:]:
            actions.pointer_action.move_to_location(*point)
        if button:
            actions.pointer_action.pointer_up()
        actions.perform()
        if shift:
            ActionChains(self.driver).key_up("\ue008").perform()
        self.settle()

    def hover(self, point):
        self.mouse(point)
        return self.text("#tooltip:not([hidden])")

    def click(self, point):
        self.mouse(point, button=True)
        return self.text("#details:not([hidden])")

    def column(self, row, time, width=1):
        """How many pixels of each colour the row has at that time, by the colour's name."""
        return self.js(
            """
            const [row, time, width] = arguments, {session} = whywait, scale = devicePixelRatio;
            const placed = session.layout.place(session.layout.indexOf(row), session.scroll);
            const {data} = document.getElementById('plot').getContext('2d').getImageData(
                (session.xOf(time) - (width - 1) / 2) * scale, placed.top * scale, width * scale,
                placed.row.height * scale);
            const style = getComputedStyle(document.documentElement), counts = {};
            const names = 'running scheduler io blocked muted text read write flush'.split(' ');
            for (let at = 0; at < data.length; at += 4) {
                const rgb = [...data.slice(at, at + 3)];
                const hex = '#' + rgb.map(v => v.toString(16).padStart(2, 0)).join('');
                const name = names.find(name => style.getPropertyValue('--' + name).trim() == hex);
                if (name) counts[name] = (counts[name] ?? 0) + 1;
            }
            return counts""", row, time, width)

    def totals(self, key="state"):
        """The details panel's nanoseconds by state, or by cause id."""
        return self.js(
            """
            const rows = [...document.querySelectorAll(`#details tr[data-${arguments[0]}]`)];
            return Object.fromEntries(
                rows.map(row => [row.dataset[arguments[0]], parseInt(row.cells[1].title)]))""",
            key)

    @property
    def arrows(self):
        """The time of each arrow on screen, and the rows that it goes from and to."""
        return self.js("""const {session, stage} = whywait, {layout} = session;
            const rowAt = y => layout.rows[layout.indexAt(y, session.scroll)].id;
            return stage.arrows.map(
                a => [Math.round(session.timeAt(a.x)), rowAt(a.from), rowAt(a.to)])"""
                       )

    @property
    def selected(self):
        """The selected interval's tid, start and end, or a range's start and end."""
        return self.js("""const {selection, selectedSpan} = whywait.session;
            return selection && {tid: selection.place?.thread.tid, ...selectedSpan}""")
