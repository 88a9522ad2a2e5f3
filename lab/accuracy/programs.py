#!/usr/bin/env python3
"""Runs the real programs of lab/workloads, and judges each verdict by its script's header.

usage: programs.py WHYWAIT [NAME...]

If WHYWAIT_RECORDINGS names a folder, recordings and measurements are kept there, and those that it
already has are used again. So a change to the analysis can be judged without running anything.
"""
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

WORKLOADS = Path(__file__).resolve().parents[1] / "workloads"
TOLERANCE = 0.10  # of the slow run
RUNS = 3
METHOD = """\
Each script in `lab/workloads` runs unmodified software with a planted bottleneck, or with it fixed.
Its header gives the right answer, and patterns that the verdict of a plain `whywait run` must
match. *Saved* is the difference between the medians of three unrecorded runs of each sort, and
*Predicted* is the `--what-if` that is like the fix, from one recording. Both are shares of the slow
run. The `vm-` workloads run once of each sort, in the lab VM. The rules were developed or corrected
on all of these, so [the blind test](#blind-test) is the better guide to a new program.
"""


@dataclass
class Workload:
    script: Path

    def header(self, field: str) -> Optional[str]:
        found = re.search(rf"^# {field}: (.*)", self.script.read_text(), re.MULTILINE)
        return found[1] if found else None

    def run(self, variant: str, **environment: str) -> float:
        """Gives the seconds that the measured command took."""
        result = subprocess.run([self.script, variant], env=os.environ | environment, text=True,
                                capture_output=True, errors="replace")
        elapsed = re.search(r"^elapsed_s=(\S+)", result.stdout, re.MULTILINE)
        if result.returncode or not elapsed:
            raise RuntimeError(f"{self.script.name} {variant}: {result.stdout}{result.stderr}")
        return float(elapsed[1])

    def missing_from(self, verdict: str) -> list[str]:
        patterns = (self.header("Verdict has") or "").split(" ; ")
        return [pattern for pattern in patterns if not re.search(pattern, verdict)]


@dataclass
class Answer:
    verdict: str
    elapsed: float
    saving: Optional[float]  # predicted for the change that is like the fix


def workload(name: str) -> Workload:
    [script] = WORKLOADS.rglob(f"{name}.sh")
    return Workload(script)


def all_workloads() -> list[Workload]:
    scripts = sorted(WORKLOADS.rglob("*.sh"), key=lambda path: path.name)
    return [Workload(script) for script in scripts if script.name != "lib.sh"]


def answer(whywait: Path, case: Workload, folder: Path) -> Answer:
    recording = folder / f"{case.script.stem}.ww"
    if not recording.exists():
        case.run("slow", RECORD=str(recording), WHYWAIT=str(whywait))

    def report(*options: str) -> dict:
        result = subprocess.run([whywait, "report", "--json", recording, *options],
                                capture_output=True)
        return json.loads(result.stdout or "{}")

    plain = report()
    change = case.header("Like the fix")
    what_if = report("--what-if", change).get("what_if") if change else None
    return Answer(plain["verdict"], plain["focus"]["elapsed_ns"] / 1e9,
                  what_if["saved_ns"] / 1e9 if what_if else None)


def measured_share(case: Workload, folder: Path) -> float:
    """What the fix really saves."""
    kept = folder / f"{case.script.stem}.json"
    if not kept.exists():
        runs = 1 if case.script.name.startswith("vm-") else RUNS
        kept.write_text(json.dumps([(case.run("slow"), case.run("fixed")) for _ in range(runs)]))
    slow, fixed = map(statistics.median, zip(*json.loads(kept.read_text())))
    return float((slow - fixed) / slow)


def as_cell(verdict: str) -> str:
    return re.sub(r"\S*/workload\.\w+/", "", verdict).replace("|", "\\|").replace("<", "&lt;")


def row(whywait: Path, case: Workload, folder: Path) -> tuple[str, bool, Optional[bool]]:
    """Also whether the verdict is right, and whether the prediction, if there is one, is close."""
    change = case.header("Like the fix")
    found = answer(whywait, case, folder)
    right = not case.missing_from(found.verdict)
    figures, close = "| | ", None
    if change:
        measured = measured_share(case, folder)
        predicted = (found.saving or 0) / found.elapsed
        close = abs(predicted - measured) <= TOLERANCE
        figures = f"`{change}` | {measured:.0%} | {predicted:.0%}{'' if close else ' **miss**'}"
    return (f"| {case.script.stem} | {'yes' if right else '**no**'} | {figures} "
            f"| {as_cell(found.verdict)} |", right, close)


def section(whywait: Path, cases: list[Workload]) -> str:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(os.environ.get("WHYWAIT_RECORDINGS", scratch)).resolve()
        for case in cases:
            rows.append(row(whywait, case, folder))
            print(rows[-1][0], file=sys.stderr)
    closes = [close for _, _, close in rows if close is not None]
    missed = [case for case, (_, _, close) in zip(cases, rows) if close is False]
    return "\n".join([
        "## Real programs\n",
        f"{sum(right for _, right, _ in rows)} of {len(rows)} verdicts are right, and "
        f"{sum(closes)} of {len(closes)} predictions are within {TOLERANCE:.0%} of the run, on "
        f"{os.cpu_count()} CPUs and Linux {os.uname().release.split('-')[0]}.\n",
        METHOD,
        "| Workload | Right | `--what-if` | Saved | Predicted | Verdict |",
        "|---|---|---|--:|--:|---|",
        *(text for text, _, _ in rows), "",
        *(f"- `{case.script.stem}`: {case.header('May miss')}" for case in missed
          if case.header("May miss")), ""])


if __name__ == "__main__":
    chosen = [workload(name) for name in sys.argv[2:]] or all_workloads()
    print(section(Path(sys.argv[1]).resolve(), chosen), end="")
