"""What recording costs churn.c on one CPU, beside perf record. Needs root."""
import os
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT, WHYWAIT, Command, lost_events, measure, show, show_ratio

ROUNDS = 50_000
HAND_OVERS = 10 * ROUNDS
RUNS = 5


@dataclass
class Run:
    hand_over_ns: float
    recorder_cpu_seconds: float
    peak_mb: float
    file_bytes: int


def run_churn(recorder: Command, churn: Path, file: Path) -> Run:
    """GNU time counts the recorder with its child, whose own CPU time the child prints."""
    file.unlink(missing_ok=True)
    usage = file.with_name("usage")
    printed = subprocess.run(
        ["/usr/bin/time", "-f", "%U %S %M", "-o", usage, *recorder,
         "taskset", "-c", str(max(os.sched_getaffinity(0))), churn, str(ROUNDS)],
        check=True, capture_output=True, text=True).stdout
    hand_over_ns = float(printed.split()[0])
    user, system, peak_kb = map(float, usage.read_text().split())
    return Run(hand_over_ns, user + system - hand_over_ns * HAND_OVERS / 1e9, peak_kb * 1024 / 1e6,
               file.stat().st_size if recorder else 0)


def report(runs: dict[str, list[Run]], lost: int) -> None:
    def median(name: str, field: str) -> float:
        return float(statistics.median(getattr(run, field) for run in runs[name]))

    bare = median("bare", "hand_over_ns")
    added = {name: median(name, "hand_over_ns") - bare for name in runs}
    for name in runs:
        if name not in ("bare", "perf"):
            show(f"{name}: added time a hand-over, against perf", added[name] / added["perf"],
                 "times", 0.2 if name == "record" else None,
                 f"{added[name]:.0f} ns against {added['perf']:.0f} ns, on {bare:.0f} ns")
    ours, perfs = (median(name, "file_bytes") / HAND_OVERS for name in ("record", "perf"))
    show("record: bytes, against perf", ours / perfs, "times", 0.03,
         f"{ours:.1f} a hand-over against {perfs:.0f}")
    show("record: lost events", lost, "events", 0)
    show("record: memory", max(run.peak_mb for run in runs["record"]), "MB", 128)
    show("record: the recorder's own CPU time", median("record", "recorder_cpu_seconds"), "s", None,
         f"perf's is {median('perf', 'recorder_cpu_seconds'):.2f} s")


def main(data: Path) -> None:
    if os.geteuid() != 0:
        print("skipped: recording needs root")
        return
    with tempfile.TemporaryDirectory() as folder:
        churn, file = Path(folder, "churn"), Path(folder, "recording")
        subprocess.run(["gcc", "-O1", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls",
                        "-pthread", "-o", churn, ROOT / "bench" / "churn.c"], check=True)
        recorders: dict[str, Command] = {
            "bare": [],
            "perf": ["perf", "record", "-g", "-e", "sched:sched_switch", "-e", "sched:sched_waking",
                     "--no-buildid-cache", "-o", file, "--"],
            "record": [WHYWAIT, "record", "-o", file, "--"],
            "record --summary": [WHYWAIT, "record", "--summary", "-o", file, "--"],
            "record --unwind dwarf": [WHYWAIT, "record", "--unwind", "dwarf", "-o", file, "--"],
        }
        runs: dict[str, list[Run]] = {name: [] for name in recorders}
        lost = 0
        for _ in range(RUNS):  # in turns, so that a change in the machine's speed hits all alike
            for name, recorder in recorders.items():
                runs[name].append(run_churn(recorder, churn, file))
                lost += lost_events(file) if name == "record" else 0
        report(runs, lost)
        show_ratio("record: starting and ending, against perf",
                   *(measure([*recorders[name], "true"]) for name in ("record", "perf")))
