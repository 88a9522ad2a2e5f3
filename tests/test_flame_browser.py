"""The SVG's script, in Chromium."""
import pytest

from browser import chromium, console_errors
from stacks import STACKS, Script, busy_and_waiting
from support import run, run_json

pytestmark = pytest.mark.browser
selenium = pytest.importorskip("selenium.webdriver")


@pytest.fixture(scope="module")
def driver():
    with chromium() as started:
        yield started


class Graph:
    def __init__(self, driver, path):
        self.driver = driver
        driver.get(path.as_uri())

    def by_id(self, name):
        return self.driver.execute_script("return document.getElementById(arguments[0])", name)

    def text_of(self, name):
        return self.by_id(name).get_property("textContent")

    def frames(self, selector="g"):
        """name -> its place, tooltip and element."""
        return {frame["tip"].split("\n")[0].rsplit(" (", 1)[0]: frame
                for frame in self.driver.execute_script("""
                    return [...document.querySelectorAll("#frames " + arguments[0])].map((g) => {
                        const {y, width} = g.querySelector("rect").getBoundingClientRect();
                        return {y, width, tip: g.firstChild.textContent, element: g};
                    })""", selector)}

    def share(self, name):
        frames = self.frames()
        return frames[name]["width"] / frames["all"]["width"]

    def type(self, keys):
        selenium.ActionChains(self.driver).send_keys(keys).perform()

    def search(self, query):
        self.driver.execute_script("document.activeElement?.blur()")
        self.type("/" + query)
        return self.text_of("matched")


@pytest.fixture
def draw(driver, tmp_path):
    def draw(trace, *flags):
        given = {"input": str(trace)} if isinstance(trace, Script) else {}
        run("flame", "-" if given else trace, *flags, "-o", tmp_path / "flame.svg", **given)
        return Graph(driver, tmp_path / "flame.svg")
    yield draw
    assert console_errors(driver) == []


def test_zoom(draw):
    graph = draw(busy_and_waiting())
    assert graph.share("parse") == pytest.approx(20 / 210, abs=0.002)
    graph.frames()["main"]["element"].click()
    assert graph.share("parse") == pytest.approx(20 / 120, abs=0.002)
    assert "helper" not in graph.frames()
    graph.by_id("reset").click()
    assert graph.share("helper") == pytest.approx(90 / 210, abs=0.002)
    graph.frames()["parse"]["element"].click()
    assert graph.share("parse") == 1
    graph.type(selenium.Keys.ESCAPE)
    assert "helper" in graph.frames()


def test_tooltips_give_time_share_and_count(draw):
    graph = draw(busy_and_waiting())
    assert graph.frames()["lock"]["tip"].split("\n") == [
        "lock (70.0 ms, 33.33%)", "Waiting for a CPU: 10.0 ms, 1 wait", "Asleep: 60.0 ms, 1 wait",
        "/bin/app"]
    graph.frames()["parse"]["element"].click()
    assert "On CPU: 20.0 ms, 2 samples" in graph.frames()["parse"]["tip"]


def test_search_counts_nested_matches_once(draw):
    graph = draw(busy_and_waiting())
    assert graph.search("parse") == "Matched: 9.52% (20.0 ms)"
    assert list(graph.frames(".matched")) == ["parse"]
    assert graph.search("^(main|sort)$") == "Matched: 57.14% (120 ms)"
    assert graph.search("[runnable]") == "Matched: 4.76% (10.0 ms)"
    assert graph.search("(((") == "No match"
    graph.frames()["app"]["element"].click()
    assert graph.search("sort").endswith("8.33% of this view")


def test_icicle_and_reversed_views(draw):
    graph = draw(busy_and_waiting())
    assert graph.frames()["app"]["y"] < graph.frames()["all"]["y"]
    graph.by_id("icicle").click()
    frames = graph.frames()
    assert frames["all"]["y"] < frames["app"]["y"] < frames["parse"]["y"]
    graph.by_id("reverse").click()
    reversed_here = {name: frame["y"] for name, frame in graph.frames().items()}
    assert reversed_here["parse"] == frames["app"]["y"]
    written = draw(busy_and_waiting(), "--icicle", "--reverse").frames()
    assert {name: frame["y"] for name, frame in written.items()} == reversed_here


def test_awkward_thread_names(draw):
    trace = STACKS / "names-perf.data.zst"
    graph = draw(trace, "--focus", "names", "--icicle")
    shown = graph.frames(".thread")
    awkward = [thread["name"] for thread in run_json("threads", trace)["threads"]
               if thread["name"].isprintable() and set(thread["name"]) & set("<>&\"'[(; ")]
    assert len(awkward) >= 8
    for name in awkward:
        assert name in shown
    for name in [next(name for name in awkward if sign in name) for sign in "<["]:
        assert graph.search(name).startswith("Matched")
        graph.frames(".matched")[name]["element"].click()
        assert graph.share(name) == 1
        graph.by_id("reset").click()


def test_names_stay_text(draw):
    names = ["</script><script>window.hit=1</script>", "]]><a/>&amp;", "__proto__"]
    graph = draw(Script().sample(0, 0, "<b>\x01</b>", names), "--title", "</text><script/>")
    assert set(graph.frames()) == {"all", "<b>\\x01</b>", *names}
    assert graph.text_of("heading") == "</text><script/>"
    assert graph.driver.execute_script(
        "return [window.hit, document.querySelectorAll('script').length]") == [None, 1]


def test_a_deep_graph_opens_at_its_root_with_its_controls(draw):
    graph = draw(Script().sample(0, 0, "app", [f"f{depth}" for depth in range(200)]))
    height = graph.driver.execute_script("return window.innerHeight")
    assert height / 2 < graph.frames()["all"]["y"] < height
    graph.by_id("icicle").click()
    assert 0 < graph.frames()["all"]["y"] < height / 2
