"""The flight recorder's memory under endless forks, distinct binaries, renames, mappings, peers,
Python functions and JIT compilers that stay. Needs root. SOAK_SECONDS sets its length."""
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import ROOT, WHYWAIT, show

SECONDS = float(os.environ.get("SOAK_SECONDS", 600))
ROUND = {"naps": 40, "forks": 20, "renames": 1000, "mappings": 1500, "peers": 100}
FUNCTIONS = 20_000
ROUNDS_PER_JIT = 100
BUILD_ID = "aabbccddeeff00112233445566778899aabbccdd"


def build_stress(folder: Path) -> Path:
    """With as many functions as a test of a large project has."""
    names = (f"f{number}_with_a_name_as_long_as_a_mangled_one" for number in range(FUNCTIONS))
    subprocess.run(["gcc", "-O1", "-pthread", "-fno-omit-frame-pointer", "-Wl,-z,noexecstack",
                    f"-Wl,--build-id=0x{BUILD_ID}", "-o", folder / "stress",
                    ROOT / "lab/recorder/src/stress.c", "-xassembler", "-"],
                   input="".join(f".type {name},@function\n{name}: ret\n.size {name},1\n"
                                 for name in names), text=True, check=True)
    return folder / "stress"


def start_jit(folder: Path) -> subprocess.Popen:
    if not (folder / "jit").exists():
        subprocess.run(["gcc", "-O1", "-fno-omit-frame-pointer", "-o", folder / "jit",
                        ROOT / "lab/runtimes/jit.c"], check=True)
    return subprocess.Popen([folder / "jit", "linger"], stdin=subprocess.PIPE,
                            stdout=subprocess.DEVNULL)


def keep_stressing(stress: Path) -> None:
    """Each round is another program, which is deleted ten rounds later."""
    image, end = stress.read_bytes(), time.monotonic() + SECONDS
    jits = []
    for number in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
        program = stress.with_name(f"program{number}")
        program.write_bytes(image.replace(bytes.fromhex(BUILD_ID), number.to_bytes(20, "big")))
        program.chmod(0o755)
        for mode, count in ROUND.items():
            subprocess.run([program, mode, str(count)], check=True)
        for name in (f"nap_{number}_{call}" for call in range(20)):
            exec(f"def {name}(): time.sleep(0.0002)\n{name}()", {"time": time})
        stress.with_name(f"program{number - 10}").unlink(missing_ok=True)
        if number % ROUNDS_PER_JIT == 0:
            jits.append(start_jit(stress.parent))
    for jit in jits:
        jit.communicate()
    print(number + 1)


def look_at(pid: int) -> tuple[float, float, int]:
    """Resident and peak megabytes, and the deleted files that it has mapped."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").open())
    now, peak = (int(status[name].split()[0]) * 1024 / 1e6 for name in ("VmRSS", "VmHWM"))
    return now, peak, Path(f"/proc/{pid}/maps").read_text().count("(deleted)")


def main(data: Path) -> None:
    if os.geteuid() != 0:
        print("skipped: recording needs root")
        return
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "soak.ww")
        with subprocess.Popen([WHYWAIT, "record", "--last", "10s", "-o", file, "--", sys.executable,
                               __file__, build_stress(Path(folder))], stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL) as recorder:
            looks, end = [], time.monotonic() + SECONDS
            while time.monotonic() < end:
                looks.append(look_at(recorder.pid))
                time.sleep(0.5)
            rounds = int(recorder.communicate()[0])
        quality = json.loads(subprocess.check_output([WHYWAIT, "info", "--json", file]))["quality"]
    resident, peaks, deleted = zip(*looks)
    quarter = len(looks) // 4
    third, last = (statistics.mean(resident[at * quarter:][:quarter]) for at in (2, 3))
    show("flight recorder: peak memory", max(peaks), "MB", 128,
         f"{SECONDS:.0f} s, {rounds} binaries, {rounds * (len(ROUND) + ROUND['forks'])} processes")
    show("flight recorder: growth over the second half", 100 * (last / third - 1), "%", 5,
         f"a mean of {third:.1f} MB in the third quarter, and {last:.1f} MB in the last")
    show("flight recorder: most deleted files mapped", max(deleted), "files", 20)
    show("flight recorder: lost events in the saved window", quality["lost_events"] or 0, "events")


if __name__ == "__main__":
    keep_stressing(Path(sys.argv[1]))
