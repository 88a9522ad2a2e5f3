"""The SVG's script, in a browser."""
import random
import re

import pytest

from browser import console_errors, in_both_browsers, narrow_screen, off_screen
from sketch import Sketch
from stacks import STACKS, Script, busy_and_waiting, folded, under
from support import run, run_json
from timeline_traces import save

pytestmark = pytest.mark.browser
selenium = pytest.importorskip("selenium.webdriver")


class Graph:
    def __init__(self, driver, path):
        self.driver = driver
        driver.get("about:blank")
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
                        const rect = g.querySelector("rect");
                        const y = rect.getBBox().y - scrollY, {width} = rect.getBBox();
                        return {y, width, tip: g.firstChild.textContent, element: g};
                    })""", selector)}

    def share(self, name):
        frames = self.frames()
        return frames[name]["width"] / frames["all"]["width"]

    def click(self, name):
        element = self.frames()[name]["element"]
        selenium.ActionChains(self.driver, duration=0).click(element).perform()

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


@in_both_browsers
def test_zoom(draw):
    graph = draw(busy_and_waiting())
    assert graph.share("parse") == pytest.approx(20 / 210, abs=0.002)
    graph.click("main")
    assert graph.share("parse") == pytest.approx(20 / 120, abs=0.002)
    assert "helper" not in graph.frames()
    graph.by_id("reset").click()
    assert graph.share("helper") == pytest.approx(90 / 210, abs=0.002)
    graph.click("parse")
    assert graph.share("parse") == 1
    graph.type(selenium.Keys.ESCAPE)
    assert "helper" in graph.frames()


def test_tooltips_give_time_share_and_count(draw):
    graph = draw(busy_and_waiting())
    assert graph.frames()["lock"]["tip"].split("\n") == [
        "lock (70.0 ms, 33.33%)", "Waiting for a CPU: 10.0 ms, 1 wait", "Asleep: 60.0 ms, 1 wait",
        "/bin/app"]
    graph.click("parse")
    assert "On CPU: 20.0 ms, 2 samples" in graph.frames()["parse"]["tip"]


@in_both_browsers
def test_search_counts_nested_matches_once(draw):
    graph = draw(busy_and_waiting())
    assert graph.search("parse") == "Matched: 9.52% (20.0 ms)"
    assert list(graph.frames(".matched")) == ["parse"]
    assert graph.search("^(main|sort)$") == "Matched: 57.14% (120 ms)"
    assert graph.search("[runnable]") == "Matched: 4.76% (10.0 ms)"
    assert graph.search("(((") == "No match"
    graph.click("app")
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


def many_frames():
    """Some 160,000 frames, most of them far too narrow to draw."""
    chance, trace = random.Random(1), Script()
    for ms in range(4000):
        trace.sample(ms, 0, "app", ["main", *(f"f{chance.randrange(50)}" for _ in range(40))],
                     period=chance.randint(1, 1000) * 1000)
    return trace.sample(4000, 0, "app", ["main", "f7"], period=20 * 10 ** 9)


def test_every_share_of_a_huge_graph_equals_the_folded_outputs(draw):
    trace = many_frames()
    stacks = folded(trace)
    whole = sum(stacks.values())
    graph = draw(trace, "--reverse")
    for _ in "reversed", "forward":
        for name in "main", "f7":
            share = 100 * under(stacks, name) / whole
            assert graph.search(f"^{name}$").startswith(f"Matched: {share:.2f}%")
        graph.by_id("reverse").click()
    innermost = sum(weight for stack, weight in stacks.items() if stack.endswith(";f7"))
    tips = graph.driver.execute_script("""
        const tips = [...document.querySelectorAll("#frames title")];
        const y = tip => tip.nextSibling.getAttribute("y"), root = y(tips[0]);
        return tips.filter(tip => y(tip) == root - 18).map(tip => tip.textContent)""")
    assert any(re.match(rf"f7 \(.*, {100 * innermost / whole:.2f}%\)", tip) for tip in tips)


def test_a_search_counts_the_callers_of_the_zoomed_frame(draw):
    graph = draw(busy_and_waiting())
    graph.click("parse")
    assert graph.search("main") == "Matched: 57.14% (120 ms); 100.00% of this view"


def test_a_hit_that_is_too_narrow_or_too_deep_to_see_is_brought_into_sight(draw):
    tower = [f"f{depth}" for depth in range(100)]
    graph = draw(Script().sample(0, 0, "app", [*tower, "top"])
                 .sample(1, 0, "app", ["other", *tower, "needle"], period=1000))
    graph.search("top")
    assert not off_screen(graph.driver, ".matched")
    assert graph.search("needle").startswith("Matched: 0.01%") and not graph.frames(".matched")
    graph.type(selenium.Keys.ENTER)
    assert graph.frames(".current")["needle"]["width"] > 20
    assert not off_screen(graph.driver, ".current")


def test_template_names_are_told_apart_and_their_numbers_come_first(draw):
    arguments = "std::pair<" * 60 + "int" + ", long> " * 60
    names = [f"void std::_Hashtable<{arguments}>::{method}<int>" for method in ("insert", "erase")]
    graph = draw(Script().sample(0, 0, "app", [names[0]]).sample(1, 0, "app", [names[1]]))
    frames = graph.frames(".user")
    assert {frame["element"].get_property("lastChild").get_property("textContent")
            for frame in frames.values()} == set(frames) == {
        "std::_Hashtable<…>::insert<…>", "std::_Hashtable<…>::erase<…>"}
    erase = frames["std::_Hashtable<…>::erase<…>"]
    assert erase["tip"].endswith(names[1])
    selenium.ActionChains(graph.driver, duration=0).move_to_element(erase["element"]).perform()
    assert graph.text_of("details").startswith("10.0 ms, 50.00%")
    assert not off_screen(graph.driver, "#details")
    assert graph.search("pair<int").startswith("Matched: 100.00%")


@in_both_browsers
def test_the_keys_alone_zoom_and_a_reload_keeps_the_view(draw):
    graph = draw(busy_and_waiting())
    keys = selenium.Keys
    graph.type(keys.UP * 3)
    assert list(graph.frames(".current")) == ["main"] and "57.14%" in graph.text_of("details")
    graph.type(keys.DOWN + keys.LEFT + keys.ENTER)
    assert "main" not in graph.frames()
    graph.type(keys.ESCAPE + keys.UP * 3 + keys.ENTER)
    graph.by_id("icicle").click()
    matched = graph.search("sort")
    before = {name: (frame["y"], frame["width"]) for name, frame in graph.frames().items()}
    assert graph.share("main") == 1
    graph.driver.refresh()
    assert {name: (frame["y"], frame["width"]) for name, frame in graph.frames().items()} == before
    assert graph.text_of("matched") == matched


def test_the_controls_and_the_legend_fit_a_narrow_screen(draw, driver):
    with narrow_screen(driver, 380):
        draw(busy_and_waiting()).search("main")
        assert not off_screen(driver, "button, input, output, #legend > span, #heading, #frames g")


def test_the_graph_names_its_filters_its_window_and_its_losses(draw, tmp_path):
    trace = Sketch().run(0, 0, "app").wake(20, 0, "other").lose(0).run(60, 0, "other", "S")
    flags = ["--state", "running,sleep", "--min-wait", "1ms", "--from", "10ms", "--to", "90ms"]
    graph = draw(save(trace.end(100), tmp_path), *flags)
    without_script = (tmp_path / "flame.svg").read_text().split("<metadata")[0]
    for words in "running,sleep", "shorter than 1ms", "from 0.01 s to 0.09 s", "lost":
        assert words in graph.text_of("caveats") and words in without_script


def test_a_search_in_a_difference_gives_both_runs_times(driver, tmp_path):
    for name, computes, waits in ("app-old", 60, 40), ("app-new", 50, 70):
        end = computes + waits
        (tmp_path / name).write_text(str(
            Sketch().run(0, 0, "sh").fork(0, 0, name, 200).run(0, 0, name, "S")
            .run(computes, 0, None, "D").disk_wakes(end, 0, name).run(end, 0, name)
            .run(end, 0, None, "Z")))
    run("diff", tmp_path / "app-old", tmp_path / "app-new", "-f", "200", "-o", tmp_path / "d.svg")
    graph = Graph(driver, tmp_path / "d.svg")
    assert set(graph.frames(".thread")) == {"all", "app-old → app-new"}
    assert graph.search("app") == "Matched: 100 ms before, 120 ms after, +20.0 ms"
