"""Predictions for the workloads of lab/process, beside what their changes really saved."""
import csv
import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

RECORDINGS = Path(__file__).resolve().parents[2] / "tests" / "data" / "process"
TOLERANCE = 0.10
# scenarios.sh names its measurements in words; what-if.sh by their --what-if arguments.
WORDED = {"untraced.elapsed_with_zero_latency_disk": "disk=0",
          "untraced.elapsed_with_filter_twice_as_fast": "filter=0.5"}


@dataclass
class Case:
    recording: str
    changes: list[str]
    before: int  # untraced, in nanoseconds
    after: int
    spread: int  # between the fastest and slowest run with the change

    @property
    def workload(self) -> str:
        return self.recording.split(".")[0]


@dataclass
class Saving:
    estimate: int
    least: int
    most: int


def cases() -> list[Case]:
    with open(RECORDINGS / "truth.tsv", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    before = {row["file"]: int(row["value"])
              for row in rows if row["quantity"] == "untraced.elapsed"}
    found = []
    for row in rows:
        quantity = row["quantity"]
        changes = WORDED.get(quantity) or quantity.partition("untraced.what_if ")[2]
        if changes:
            fastest, slowest = re.findall(r"\((\d+) to (\d+)\)", row["how it was measured"])[0]
            found.append(Case(row["file"], changes.split(), before[row["file"]],
                              int(row["value"]), int(slowest) - int(fastest)))
    return found


def predict(whywait: Path, case: Case) -> Saving:
    command = [str(whywait), "report", str(RECORDINGS / case.recording), "--json"]
    command += [f"--what-if={change}" for change in case.changes]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    elapsed, what_if = report["focus"]["elapsed_ns"], report["what_if"]
    return Saving(*(elapsed - what_if[key] for key in ("elapsed_ns", "high_ns", "low_ns")))


def error(case: Case, saving: Saving) -> float:
    """As a part of the run's length."""
    return (saving.estimate - (case.before - case.after)) / case.before


def ms(ns: int) -> int:
    return round(ns / 1e6)


def section(whywait: Path) -> str:
    results = [(case, predict(whywait, case)) for case in cases()]
    errors = sorted(abs(error(*result)) for result in results)
    lines = [
        "## Synthetic programs",
        "",
        f"{sum(size <= TOLERANCE for size in errors)} of {len(errors)} predicted savings are "
        f"within {TOLERANCE:.0%} of the run's length of the measured one. The median error is "
        f"{errors[len(errors) // 2]:.1%}, and the largest {errors[-1]:.1%}.",
        "",
        "These recordings were made in the lab VM: Linux 6.1 on CPUs that QEMU emulates. "
        "`lab/process/what-if.sh` has their commands. The rules were developed on them. The "
        "emulator's speed drifts, and three workloads were recorded twice for that. The recordings "
        "not kept had errors of +13.8% (`tcp-one-client`), -15.1% (`two-disks`) and +23.5% "
        "(`tcp-three-clients`).",
        "",
        "Times are in milliseconds. The run and the measured saving are medians of five untraced "
        "runs; the spread is from the fastest to the slowest run with the change. The prediction "
        "comes from one trace of the unchanged workload. A negative saving is a slowdown.",
        "",
        "| Workload | `--what-if` | Run | Measured saving | Spread | Predicted | Range | Error |",
        "|---|---|--:|--:|--:|--:|--:|--:|"]
    for case, saving in results:
        miss = " **miss**" if abs(error(case, saving)) > TOLERANCE else ""
        lines.append(
            f"| {case.workload} | `{' '.join(case.changes)}` | {ms(case.before)} "
            f"| {ms(case.before - case.after)} | {ms(case.spread)} | {ms(saving.estimate)} "
            f"| {ms(saving.least)} to {ms(saving.most)} | {error(case, saving):+.1%}{miss} |")
    return "\n".join(lines) + "\n"
