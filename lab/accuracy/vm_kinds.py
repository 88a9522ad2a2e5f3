"""A section of docs/accuracy.md: the verdict on guests that wait for other things than a disk."""
import csv
import json
import subprocess
from pathlib import Path
from typing import Any

OWN_TRACES = Path(__file__).resolve().parents[2] / "tests" / "data" / "vm" / "kinds"
SUFFIXES = ("ww", "dat", "dat.zst", "txt.zst", "pftrace.zst", "systrace.zst")
MARGIN = 0.15  # of the run's length
# Only a part of what the verdict would save was planted here.
WHAT_IF = {"disk-700us": "disk=0"}
HEAD = ("| Trace | Run | Cause | Measured | Predicted | Range | Error |\n"
        "|---|--:|---|--:|--:|--:|--:|")


def read_rows(path: Path) -> list[dict[str, str]]:
    with open(path, newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def report_of(whywait: Path, trace: Path, *options: str) -> dict[str, Any]:
    return json.loads(subprocess.run([whywait, "report", trace, "--json", *options], check=True,
                                     capture_output=True).stdout)


def error_text(predicted: float, measured: float, run_length: float) -> str:
    error = (predicted - measured) / run_length
    return f"{error:+.1%}{' **miss**' if abs(error) > MARGIN else ''}"


def line(whywait: Path, trace: Path, name: str, run_length: float, measured: float) -> str:
    report = report_of(whywait, trace, *(["--what-if", WHAT_IF[name]] if name in WHAT_IF else []))
    elapsed = report["focus"]["elapsed_ns"]
    change = report.get("what_if") or report["remedy"]
    kind = change["changes"][0]["kind"] if change and name not in WHAT_IF else None
    cause = next(cause for cause in report["causes"] if kind in (None, cause["kind"]))
    start = f"| `{trace.name}` | {run_length:.2f} | {cause['kind']} `{cause['name']}` |"
    if name.startswith("stuck"):
        return f"{start} | | | |"
    least, saving, most = ((elapsed - change[key]) / 1e9 if change else 0
                           for key in ("high_ns", "elapsed_ns", "low_ns"))
    spread = f"{least:.2f} to {most:.2f}" if most - least > MARGIN * run_length else ""
    return (f"{start} {measured:.2f} | {saving:.2f} | {spread} | "
            f"{error_text(saving, measured, run_length)} |")


def table(whywait: Path, folder: Path, cases: list[tuple[str, float, float]]) -> str:
    return "\n".join([HEAD, *(line(whywait, trace, *case) for case in cases for suffix in SUFFIXES
                              if (trace := folder / f"{case[0]}.{suffix}").exists())])


def first_tries(truth: dict[str, dict[str, str]]) -> str:
    lines = ["| Scenario | Planted | The first verdict | Measured | Predicted | Error |",
             "|---|---|---|--:|--:|--:|"]
    for row in read_rows(OWN_TRACES / "first-try.tsv"):
        run_length, measured = (float(truth[row["scenario"]][column])
                                for column in ("elapsed_s", "saving_s"))
        predicted = float(row["predicted_s"])
        lines.append(f"| `{row['scenario']}` | {row['planted']} | {row['verdict']} | "
                     f"{measured:.2f} | {predicted:.2f} | "
                     f"{error_text(predicted, measured, run_length)} |")
    return "\n".join(lines)


def section(whywait: Path, shared: Path) -> str:
    truth = {row["scenario"]: row for row in read_rows(OWN_TRACES / "truth.tsv")}
    parts = [
        "## VMs that wait for the network, memory, a limit or their VMM",
        "The scenarios of `lab/vm/kinds` and `lab/vm/arm64` ran on QEMU with KVM inside an "
        "emulated host. *Measured* is the guest's own time as planted less that with the fix or, "
        "for a pause, a quota and a neighbour, what the host measured during the run. *Predicted* "
        "is the verdict's saving, and for `disk-700us` that of `--what-if disk=0`. Both are "
        "seconds. The error is a share of the run's length, and a miss is over 15%. The `stuck` "
        "traces are shorter than their trouble, so only their cause is judged.",
        "These five were first recorded when the rules were final, on a busy machine. The table "
        "keeps the first results, and its judgements are model-labelled. The verdicts' wording and "
        "the choice of focus were mended afterwards.", first_tries(truth),
        "Today's results on all of `tests/data/vm/kinds`. In `shared-cpu` two vCPUs spin for each "
        "other, which the host cannot tell from work, so only the range holds the truth. "
        "`guest-neighbour-brief` is a shorter run of `guest-neighbour` whose recording also holds "
        "the work's start-up. In `net-shaped` the evenly spaced replies could be an idle server's "
        "clients, so the verdict gives both readings and no saving. The text traces come from the "
        "trace-cmd command of [the manual](slow-vm.md).",
        table(whywait, OWN_TRACES, [(name, float(row["elapsed_s"]), float(row["saving_s"]))
                                    for name, row in truth.items() if name != "exits"])]
    reference = shared / "traces" / "vm-kinds"
    if reference.is_dir():
        parts += [
            "The reference traces, on which the rules were developed, add crosvm, kvmtool and "
            "virtiofsd. `lhp` spins as `shared-cpu` does. In `paused` the pause lasted 3 s, but "
            "the run took 4.2 s longer than the fixed one. In `async-pf` the "
            "vCPU runs for 15 ms before each fault. `idle-wb.dat.zst` has no block events, so its "
            "verdict gives both readings.",
            table(whywait, reference, [(row["case"], float(row["slow_s"]),
                                        float(row["slow_s"]) - float(row["fixed_s"]))
                                       for row in read_rows(reference / "truth.tsv")])]
    return "\n\n".join(parts) + "\n"
