"""How the cost grows with the number of VMs and of processes."""
import tempfile
from pathlib import Path
from typing import Callable, TextIO

import shapes
from harness import WHYWAIT, Cost, measure, show


def written(folder: str, shape: Callable[[TextIO, int], None], size: int) -> Path:
    path = Path(folder) / "shape.txt"
    with path.open("w") as out:
        shape(out, size)
    return path


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory(dir=data) as folder:
        def report_on_vms(count: int) -> Cost:
            return measure([WHYWAIT, "report", written(folder, shapes.overcommitted_vms, count)], 3)

        few, many = report_on_vms(150), report_on_vms(1500)
        show("report on 1,500 VMs that share CPUs, to 150: CPU time",
             many.cpu_seconds / few.cpu_seconds, "times", 15, f"{many.seconds:.2f} s")

        build = [written(folder, shapes.build, 100_000), "--focus", str(shapes.APP)]
        report = measure([WHYWAIT, "report", *build], 1)
        page = measure([WHYWAIT, "timeline", *build, "-o", Path(folder) / "page.html"], 1)
        show("timeline of 100,000 processes, to the report: memory", page.peak_mb / report.peak_mb,
             "times", 1.5, f"{page.peak_mb:.0f} MB against {report.peak_mb:.0f} MB")
