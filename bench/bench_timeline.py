"""The timeline: writing its page, the first paint, and a frame's drawing at every zoom."""
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import ROOT, WHYWAIT, measure, show, show_ratio

sys.path.insert(0, str(ROOT / "tests"))
from browser import chromium  # noqa: E402
from timeline_page import Page, serving  # noqa: E402

# Pans by a little for each frame, at every halving of the view. Reading a pixel back makes the
# browser finish the drawing inside the measured time.
FRAME_TIMES = """return (async () => {
    const {session, stage, settled} = whywait, {camera} = session, zooms = [];
    const context = document.getElementById('plot').getContext('2d');
    const middle = (camera.whole.start + camera.whole.end) / 2;
    for (let length = camera.whole.end - camera.whole.start; length > 100; length /= 2) {
        const times = [];
        for (let frame = 0; frame < 9; frame++) {
            const start = middle - length / 2 + frame * length / 100;
            camera.jumpTo({start, end: start + length});
            session.changed('view');
            await settled();
            const began = performance.now();
            stage.draw();
            context.getImageData(0, 0, 1, 1);
            times.push(performance.now() - began);
        }
        zooms.push(times);
    }
    return zooms;
})()"""


def show_frames(what: str, page: Page) -> None:
    medians = [statistics.median(times) for times in page.js(FRAME_TIMES)]
    show(f"{what}: median frame at the worst zoom", max(medians), "ms", 16,
         f"{statistics.median(medians):.1f} ms over all {len(medians)} zooms")


def bench_page(driver: Any, data: Path, folder: Path) -> None:
    html = folder / "big.html"
    writing = measure([WHYWAIT, "timeline", data / "big.dat", "-o", html], runs=3)
    show_ratio("timeline big.dat, against wc -l big.txt", writing,
               measure(["wc", "-l", data / "big.txt"]), 30)
    show("timeline big.dat: peak memory", writing.peak_mb, "MB")
    show("timeline big.dat: the page", html.stat().st_size / 1e6, "MB", 40)
    paints = [Page(driver, html.as_uri()).js("return whywait.paintedAt") for _ in range(3)]
    show("timeline big.dat: from opening to the whole picture",
         statistics.median(paints) / 1000, "s", 2)
    show_frames("timeline big.dat", Page(driver, html.as_uri()))


def bench_view(driver: Any, generator: Path, what: str, threads: int, switches: int) -> None:
    with subprocess.Popen([generator, str(threads), str(switches)],
                          stdout=subprocess.PIPE) as trace:
        with serving("-", "--focus", "w1000", stdin=trace.stdout) as url:
            show_frames(f"view, {what}", Page(driver, url + "#idle=1"))
            if threads > 100:
                show_frames("  the largest process open", Page(driver, url + "#idle=1&q=w"))


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as name, chromium(1600, 1100) as driver:
        generator = Path(name) / "many-switches"
        subprocess.run(["cc", "-O2", "-o", generator, ROOT / "bench" / "many-switches.c"],
                       check=True)
        bench_page(driver, data, Path(name))
        bench_view(driver, generator, "20 million switches", 20, 20_000_000)
        bench_view(driver, generator, "10,000 threads", 10_000, 2_000_000)
