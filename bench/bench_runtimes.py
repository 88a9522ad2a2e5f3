"""How Python's and Java's shares agree with py-spy's and with the JVM's own clocks, and what
recording costs their threads when they hand over all the time, 40 frames deep. Needs root."""
import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from harness import ROOT, WHYWAIT, Command, folded, lost_events, show

RUNS = 3
PROGRAMS = ROOT / "lab" / "runtimes"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
INSTALLED = Path(os.environ.get("WHYWAIT_RUNTIMES", CACHE / "whywait" / "runtimes"))
PY_SPY = INSTALLED / "py-spy" / "bin" / "py-spy"

# Each prints the CPU time of one hand-over, in nanoseconds.
PYTHON = """
import os, threading, time
ROUNDS = 30000
def play(depth, source, sink):
    if depth:
        return play(depth - 1, source, sink)
    for _ in range(ROUNDS):
        os.write(sink, os.read(source, 1))
there, back = os.pipe(), os.pipe()
start = time.process_time_ns()
threading.Thread(target=play, args=(40, there[0], back[1])).start()
os.write(there[1], b"x")
play(40, back[0], there[1])
print((time.process_time_ns() - start) / ROUNDS / 2)
"""
JAVA = """
import java.lang.management.ManagementFactory;
import java.util.concurrent.Semaphore;
public class Play {
    static final int ROUNDS = 100000;
    static void play(int depth, Semaphore source, Semaphore sink) {
        if (depth > 0)
            play(depth - 1, source, sink);
        for (int i = 0; depth == 0 && i < ROUNDS; i++) {
            source.acquireUninterruptibly();
            sink.release();
        }
    }
    public static void main(String[] arguments) {
        Semaphore there = new Semaphore(1), back = new Semaphore(0);
        var threads = ManagementFactory.getThreadMXBean();
        long start = threads.getCurrentThreadCpuTime();
        new Thread(() -> play(40, there, back)).start();
        play(40, back, there);
        System.out.println((threads.getCurrentThreadCpuTime() - start) / (double) ROUNDS);
    }
}
"""


def show_cost(name: str, program: Command, file: Path) -> None:
    recorders: dict[str, Command] = {
        "bare": [],
        "perf": ["perf", "record", "-g", "-e", "sched:sched_switch", "-e", "sched:sched_waking",
                 "--no-buildid-cache", "-o", file.with_suffix(".data"), "--"],
        "record": [WHYWAIT, "record", "-o", file, "--"],
    }
    runs: dict[str, list[float]] = {recorder: [] for recorder in recorders}
    lost = 0
    for _ in range(RUNS):
        for recorder, command in recorders.items():
            runs[recorder].append(float(subprocess.run(
                [*command, "taskset", "-c", str(max(os.sched_getaffinity(0))), *program],
                check=True, capture_output=True, text=True).stdout))
        lost += lost_events(file)
    bare, perf, ours = (statistics.median(times) for times in runs.values())
    show(f"{name}: added time a hand-over, against perf", (ours - bare) / (perf - bare), "times",
         None, f"{ours - bare:.0f} ns against {perf - bare:.0f} ns, on {bare:.0f} ns")
    show(f"{name}: lost events", lost, "events", 0)


def record(file: Path, *command: object) -> str:
    return subprocess.run([WHYWAIT, "record", "-o", file, "--", *map(str, command)],
                          capture_output=True, text=True).stdout


def show_agreement(what: str, file: Path, theirs: dict[str, int]) -> None:
    stacks = folded(file, "--on")
    ours = {name: sum(ns for stack, ns in stacks.items() if name in stack) for name in theirs}
    if not sum(theirs.values()):
        print(f"skipped: {what}: the peer gave nothing")
        return
    show(f"{what}: largest difference in a share",
         max(abs(100 * ours[name] / sum(ours.values()) - 100 * theirs[name] / sum(theirs.values()))
             for name in theirs), "points", 5)


def compare_with_py_spy(python: Path, file: Path) -> None:
    """Both watch the same run."""
    raw = file.with_suffix(".spy")
    raw.write_text("")
    record(file, PY_SPY, "record", "--nonblocking", "--rate=500", "--format=raw", "--function",
           "--output", raw, "--", python, PROGRAMS / "shares.py", 2.5)
    lines = raw.read_text().splitlines()
    version = subprocess.check_output([python, "--version"], text=True).strip()
    show_agreement(f"{version} and py-spy", file, {
        name: sum(int(line.split()[-1]) for line in lines if f";{name} (" in line)
        for name in ("parse", "layout", "paint")})


def compare_with_clocks(java: Path, file: Path) -> None:
    rows = map(str.split, record(file, java, "-cp", file.parent, "Stacks").splitlines())
    version = subprocess.check_output([java, "--version"], text=True).split()[1]
    show_agreement(f"Java {version} and its clocks", file,
                   {row[1]: int(row[2]) for row in rows if row[0] == "cpu"})


def main(data: Path) -> None:
    if os.geteuid() != 0 or not shutil.which("javac"):
        print("skipped: this needs root and a JDK")
        return
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "recording.ww")
        Path(folder, "Play.java").write_text(JAVA)
        subprocess.run(["javac", "--release", "17", "-d", ".", "Play.java",
                        PROGRAMS / "Stacks.java"], cwd=folder, check=True)
        show_cost("Python", ["/usr/bin/python3", "-c", PYTHON], file)
        show_cost("Java", ["java", "-cp", folder, "Play"], file)
        for java in Path("java"), *sorted(INSTALLED.glob("openjdk-*/bin/java")):
            compare_with_clocks(java, file)
        if not PY_SPY.exists():
            print("skipped: py-spy is not installed: see lab/runtimes/install")
            return
        for python in Path("/usr/bin/python3"), *sorted(INSTALLED.glob("python-3*/bin/python3")):
            compare_with_py_spy(python, file)
