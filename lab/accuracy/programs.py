#!/usr/bin/env python3
"""Runs the real programs of lab/workloads, and judges each verdict by its script's header.

usage: programs.py WHYWAIT [NAME...]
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
INTRODUCTION = """\
# Real programs

Each script in `lab/workloads` runs unmodified software with a planted bottleneck, or with it fixed.
Its header gives the right answer, and the words that the verdict must have. `make accuracy` runs
them all as root, and writes this page. A saving is the difference between the medians of three runs
of each sort, and an error is a share of the slow run. The `vm-` workloads run once of each sort, in
the lab VM on Linux 6.1.

The rules were developed or corrected on all of these. [The blind test](blind-test.md) has the
results on programs that whywait had not seen.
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


def answer(whywait: Path, case: Workload) -> Answer:
    def report(*options: str) -> dict:
        result = subprocess.run([whywait, "report", "--json", recording, *options],
                                capture_output=True)
        return json.loads(result.stdout or "{}")

    with tempfile.TemporaryDirectory() as folder:
        recording = Path(os.environ.get("KEEP_RECORDINGS", folder)) / f"{case.script.stem}.ww"
        case.run("slow", RECORD=str(recording), WHYWAIT=str(whywait))
        plain = report()
        change = case.header("Like the fix")
        what_if = report("--what-if", change).get("what_if") if change else None
    return Answer(plain["verdict"], plain["focus"]["elapsed_ns"] / 1e9,
                  what_if["saved_ns"] / 1e9 if what_if else None)


def row(whywait: Path, case: Workload) -> tuple[str, bool, Optional[bool]]:
    """Also whether the verdict is right, and whether the prediction, if there is one, is close."""
    name, change = case.script.stem, case.header("Like the fix")
    found = answer(whywait, case)
    right = not case.missing_from(found.verdict)
    figures, close = "| | ", None
    if change:
        runs = 1 if name.startswith("vm-") else RUNS
        slow, fixed = (statistics.median(case.run(variant) for _ in range(runs))
                       for variant in ("slow", "fixed"))
        measured = (slow - fixed) / slow
        predicted = (found.saving or 0) / found.elapsed
        close = abs(predicted - measured) <= TOLERANCE
        figures = f"`{change}` | {measured:.0%} | {predicted:.0%}{'' if close else ' (missed)'}"
    verdict = re.sub(r"\S*/workload\.\w+/", "", found.verdict).replace("|", "\\|")
    verdict = verdict.replace("<", "&lt;")
    return f"| {name} | {'yes' if right else 'NO'} | {figures} | {verdict} |", right, close


def page(whywait: Path, cases: list[Workload]) -> str:
    rows = []
    for case in cases:
        rows.append(row(whywait, case))
        print(rows[-1][0], file=sys.stderr)
    closes = [close for _, _, close in rows if close is not None]
    return "\n".join([
        INTRODUCTION,
        f"{sum(right for _, right, _ in rows)} of {len(rows)} verdicts are right, and "
        f"{sum(closes)} of {len(closes)} predictions are within {TOLERANCE:.0%} of the run, on "
        f"{os.cpu_count()} CPUs and Linux {os.uname().release.split('-')[0]}.\n",
        "| Workload | Right | What-if | Saved | Predicted | Verdict |",
        "|---|---|---|--:|--:|---|",
        *(text for text, _, _ in rows), ""])


def all_workloads() -> list[Workload]:
    return [Workload(script) for script in sorted(WORKLOADS.rglob("*.sh"))
            if script.name != "lib.sh"]


if __name__ == "__main__":
    chosen = [workload(name) for name in sys.argv[2:]] or all_workloads()
    print(page(Path(sys.argv[1]).resolve(), chosen), end="")
