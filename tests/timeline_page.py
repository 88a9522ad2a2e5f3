"""Drives the timeline's page as a user does: with the mouse and the keys."""
import contextlib
import subprocess

from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.action_builder import ActionBuilder

from browser import wait_until
from support import WHYWAIT, run, run_json
from timeline_traces import save

STATES = ["running", "runnable", "preempted", "sleep", "blocked", "unknown", "iowait"]
ESCAPE, ENTER = "\ue00c", "\ue007"
LEFT, UP, RIGHT, DOWN = "\ue012\ue013\ue014\ue015"


def write_page(trace, folder, *options):
    """`trace` is a path, or what save() takes."""
    path = trace if hasattr(trace, "exists") else save(trace, folder)
    run("timeline", path, *options, "-o", folder / "page.html")
    return folder / "page.html"


def threads_in(trace, start=None, end=None):
    window = [] if start is None else ["--from", f"{start}ns", "--to", f"{end}ns"]
    return run_json("threads", trace, *window)["threads"]


def thread_in(trace, tid, start=None, end=None):
    return [one for one in threads_in(trace, start, end) if one["tid"] == tid][-1]


def totals_of(*threads):
    """None for a state that the trace cannot tell."""
    times = {state: [thread[f"{state}_ns"] for thread in threads] for state in STATES}
    return {state: None if None in parts else sum(parts) for state, parts in times.items()}


@contextlib.contextmanager
def serving(*arguments, **options):
    """Runs `whywait view`, and gives its address."""
    with server_process(*arguments, **options) as (_, url):
        yield url


@contextlib.contextmanager
def server_process(trace, *options, env=None, stdin=None):
    command = [WHYWAIT, "view", trace, *options, *([] if env else ["--no-open"])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          env=env, stdin=stdin) as server:
        try:
            url = server.stdout.readline().strip()
            assert url, server.stderr.read()
            yield server, url
        finally:
            server.terminate()
        assert server.wait(timeout=60) == 0, server.stderr.read()


class Page:
    def __init__(self, driver, url):
        self.driver = driver
        driver.set_script_timeout(300)
        self.open(url)

    def open(self, url):
        self.driver.get("about:blank")
        self.driver.get(url)
        wait_until(lambda: self.js("return 'whywait' in window"), 120)
        self.settle()

    def reload(self):
        """Opens the page's own link, once the address has caught up."""
        wait_until(lambda: self.js("return location.hash == whywait.fragment()"))
        self.open(self.driver.current_url)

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

    def point(self, row, time, down=10, nth=0):
        """Where that row has that time, in the window; `down` is from the row's top. A pinned
        row is there twice, and `nth` counts from the top."""
        return self.js(
            """
            const [row, time, down, nth] = arguments;
            const plot = document.getElementById('plot').getBoundingClientRect();
            const label = [...document.querySelectorAll(`[data-row=${row}]`)]
                .map(one => one.getBoundingClientRect()).sort((a, b) => a.top - b.top)[nth];
            return [plot.left + whywait.session.xOf(time), label.top + down].map(Math.round)""",
            row, time, down, nth)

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

    def drawn_texts(self, canvas="plot"):
        """What the next frame writes on that canvas."""
        return self.js("""
            const context = document.getElementById(arguments[0]).getContext('2d'), texts = [];
            context.fillText = text => texts.push(text);
            whywait.stage.draw();
            delete context.fillText;
            whywait.stage.draw();
            return texts""", canvas)

    def shaded_rows(self):
        """The ids of the bars on screen whose top edge looks different inside the range."""
        return set(self.js("""
            const {session} = whywait, {span} = session.selection, {layout} = session;
            const context = document.getElementById('plot').getContext('2d');
            const x = (Math.max(session.xOf(span.start), 0) +
                Math.min(session.xOf(span.end), session.width)) / 2;
            const rows = layout.visible(session.scroll, session.height).filter(
                ({row, top, fixed}) =>
                    /^[tp]\\d/.test(row.id) && (fixed || top >= layout.fixedHeight));
            const colours = () =>
                rows.map(({top}) => context.getImageData(x, top, 1, 1).data.join());
            const {selection} = session, shaded = colours();
            session.selection = {...selection, threads: new Set()};
            whywait.stage.draw();
            const plain = colours();
            session.selection = selection;
            whywait.stage.draw();
            return rows.filter((_, i) => shaded[i] != plain[i]).map(({row}) => row.id)"""))

    def picture(self):
        """All that can be seen, with the pointer out of the way."""
        self.mouse((5, 5))
        return self.js("""return [document.body.innerText, whywait.session.scroll,
            ...['plot', 'axis'].map(id => document.getElementById(id).toDataURL())]""")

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
