"""The VM section of docs/accuracy.md: blame and predicted savings beside the measured ones."""
import csv
import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

OWN_TRACES = Path(__file__).resolve().parents[2] / "tests" / "data" / "vm"
EXTRA_EVENT = re.compile(rb"^.*\d: (kvm|hrtimer)_\w+:.*\n", re.MULTILINE)
NOTHING_SAVED = 0.1  # seconds; below it an error in percent means nothing


@dataclass
class Answer:
    blamed: float
    bystander: float
    bystander_name: str


@dataclass
class Row:
    scenario: str
    thread: str
    measured: float
    full: Answer
    stripped: Answer
    predicted: Optional[float]
    run_length: float


def output(*command: object, trace: bytes = b"") -> bytes:
    return subprocess.run([str(word) for word in command], input=trace, check=True,
                          capture_output=True).stdout


def answer(whywait: Path, trace: bytes, row: dict[str, str], planted: set[str]) -> Answer:
    metrics = json.loads(output(whywait, "vcpu", "-i", "-", "-t", "-m", 0, "--root-cause",
                                "--vm", row["vcpu_tid"], trace=trace))
    causes = {name.removeprefix("rootcause_"): metric["summary"]["value"]
              for name, metric in metrics.items()
              if name.startswith("rootcause_") and metric["summary"]["units"] == "sec"}
    bystander = max(((seconds, name) for name, seconds in causes.items()
                     if name not in planted and not name.startswith("<")), default=(0.0, ""))
    return Answer(causes.get(row["thread"], 0.0), *bystander)


def predicted_saving(whywait: Path, trace: bytes, row: dict[str, str]) -> Optional[float]:
    command = (whywait, "report", "-", "--json", "--focus", row["vcpu_tid"])
    try:
        report = json.loads(output(*command, "--what-if", f"{row['thread']}=0", trace=trace))
    except subprocess.CalledProcessError:
        return None
    return (report["focus"]["elapsed_ns"] - report["what_if"]["elapsed_ns"]) / 1e9


def rows(whywait: Path, folder: Path) -> list[Row]:
    with open(folder / "truth.tsv", newline="") as file:
        truth = [row for row in csv.DictReader(file, delimiter="\t") if row["thread"] != "-"]
    result = []
    for row in truth:
        trace = output("zstd", "-dc", folder / f"{row['scenario']}.txt.zst")
        planted = {other["thread"] for other in truth if other["scenario"] == row["scenario"]}
        result.append(Row(row["scenario"], row["thread"],
                          float(row["wait_s"]) - float(row["fixed_wait_s"]),
                          answer(whywait, trace, row, planted),
                          answer(whywait, EXTRA_EVENT.sub(b"", trace), row, planted),
                          predicted_saving(whywait, trace, row), float(row["elapsed_s"])))
    return result


def beside(seconds: Optional[float], measured: float, margin: float) -> str:
    if seconds is None:
        return "none"
    if measured < NOTHING_SAVED:
        return f"{seconds:.2f}"
    error = seconds / measured - 1
    missed = abs(seconds - measured) > margin
    return f"{seconds:.2f} ({error:+.1%}{', **miss**' if missed else ''})"


def table(found: list[Row]) -> str:
    lines = ["| Scenario | Planted | Measured | Blamed | Blamed, scheduler events only "
             "| `--what-if THREAD=0` | Largest bystander |", "|---|---|--:|--:|--:|--:|---|"]
    for row in found:
        worst = max(row.full, row.stripped, key=lambda answer: answer.bystander)
        name = f" `{worst.bystander_name}`" if worst.bystander >= NOTHING_SAVED else ""
        margin = row.measured * (0.10 if row.measured < 2 else 0.05)
        figures = ((row.full.blamed, margin), (row.stripped.blamed, margin),
                   (row.predicted, row.run_length / 10))
        lines.append(f"| `{row.scenario}` | `{row.thread}` | {row.measured:.2f} | "
                     + " | ".join(beside(value, row.measured, most) for value, most in figures)
                     + f" | {worst.bystander:.2f}{name} |")
    return "\n".join(lines)


def section(whywait: Path, shared: Path) -> str:
    parts = [
        "## VMs",
        "Each scenario of `lab/vm/scenarios` was recorded once as planted and once with the fix, "
        "on QEMU with KVM inside an emulated host. *Measured* is the difference in the guest's own "
        "time in reads or, for `hog`, in the vCPU's run-queue delay. *Blamed* is "
        "`vcpu --root-cause`; *scheduler events only* is the same trace without its kvm and "
        "hrtimer events. All are seconds. Blame misses if it is off by over 5%, or 10% of a wait "
        "under 2 s, and a prediction by over 10% of the run's length. The rules were developed "
        "on these traces, so expect larger errors on others."]
    if (shared / "traces" / "vm").is_dir():
        parts += ["The reference traces. In `two-vms-boot` two VMs boot on two host CPUs, so they "
                  "do hold each other up.", table(rows(whywait, shared / "traces" / "vm"))]
    parts += ["The traces in `tests/data/vm`. In `disk-overlap` and `poll-overlap` the guest "
              "computes for longer than its reads take, so the disk is not the cause.",
              table(rows(whywait, OWN_TRACES))]
    return "\n\n".join(parts) + "\n"
