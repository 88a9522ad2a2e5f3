"""How whole the default recording's stacks are on real programs, and its memory. Needs root."""
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from harness import WHYWAIT, folded, lost_events, show

TEMPLATES = """
#include <future>
#include <iostream>
#include <map>
#include <regex>
int main(int, char **words) {
    std::regex wanted(words[1]);
    std::map<std::string, int> counts;
    for (std::string line; getline(std::cin, line);)
        counts[line] += std::regex_search(line, wanted);
    return std::async([&] { return counts.size(); }).get();
}
"""
SCRIPT = """
import hashlib, json, threading, time
def work():
    for _ in range(100):
        hashlib.sha256(json.dumps(json.loads(json.dumps([list(range(1000))] * 50))).encode())
        time.sleep(0.002)
threading.Thread(target=work).start()
work()
"""
JAVA = """
import java.util.*;
public class Sort {
    public static void main(String[] words) throws Exception {
        for (int round = 0; round < 100; round++) {
            new Random(round).ints(100_000).mapToObj(Integer::toString).sorted().findFirst();
            Thread.sleep(5);
        }
    }
}
"""
REDIS = """
redis-server --port 0 --unixsocket redis.socket --save '' >/dev/null &
until redis-cli -s redis.socket ping >/dev/null 2>&1; do sleep 0.1; done
redis-benchmark -s redis.socket -q -n 50000 -t set,get,lpush,lrange_100 >/dev/null
redis-cli -s redis.socket shutdown; wait
"""
POSTGRES = """
export PGHOST=$PWD PGUSER=bench PGDATABASE=postgres
pg_ctl -s -w -D db -l log -o "-k $PWD -c listen_addresses= -c fsync=off" start
pgbench -q -i 2>/dev/null && pgbench -c 4 -T 3 >/dev/null
pg_ctl -s -w -D db stop
"""
SOURCES = {"templates.cc": TEMPLATES, "script.py": SCRIPT, "Sort.java": JAVA}
COMPILE = "clang++ -O2 -c templates.cc"
# A stripped program has no name for main. The dynamic loader runs before it, from its own start.
ROOTS = {"__libc_start_main", "start_thread", "_start", "_dl_start_user"}


def record(script: str, folder: Path) -> float:
    """Gives the recorder's own peak memory in MB: its children's would count in GNU time's."""
    command = [WHYWAIT, "record", "-o", folder / "recording", "--", "sh", "-ec", script]
    peak_kb = 0
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as recorder:
        while recorder.poll() is None:
            status = Path(f"/proc/{recorder.pid}/status").read_text()
            peak_kb = int((status.partition("VmHWM:")[2].split() or [peak_kb])[0])
            time.sleep(0.01)
    if recorder.returncode:
        raise RuntimeError(f"this failed: {script}")
    return peak_kb * 1024 / 1e6


def unrooted_percent(folder: Path, name: str, mode: str) -> float:
    """Of the time of the threads whose names begin so."""
    stacks = {stack: ns for stack, ns in folded(folder / "recording", mode).items()
              if stack[0].startswith(name)}
    unrooted = sum(ns for stack, ns in stacks.items() if not ROOTS & set(stack))
    return 100 * unrooted / sum(stacks.values())


def main(data: Path) -> None:
    if os.geteuid() != 0:
        print("skipped: recording needs root")
        return
    postgres = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path("/usr/bin"))
    as_nobody = f"PATH={postgres}:$PATH setpriv --reuid=nobody --regid=nogroup --clear-groups"
    programs = [("PostgreSQL", f"{postgres}/initdb", "postgres",
                 f"{as_nobody} sh -ec {shlex.quote(POSTGRES)}"),
                ("Redis", "redis-server", "redis-server", REDIS),
                ("Python", "/usr/bin/python3", "python3", "/usr/bin/python3 script.py"),
                ("clang", "clang++", "clang", COMPILE)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        for file, text in SOURCES.items():
            (folder / file).write_text(text)
        subprocess.run(f"{as_nobody} initdb -N -A trust -U bench -D db", shell=True, cwd=folder,
                       capture_output=True)
        for title, program, thread, script in programs:
            if not shutil.which(program):
                print(f"skipped: {title} is not installed")
                continue
            memory = record(script, folder)
            show(f"{title}: samples not rooted in main or a thread's start",
                 unrooted_percent(folder, thread, "--on"), "%", 5,
                 f"of waits {unrooted_percent(folder, thread, '--off'):.2f}%; {memory:.0f} MB")
        if not shutil.which("java") or not shutil.which("clang++"):
            print("skipped: the memory with a JVM and clang needs both")
            return
        memory = record(f"java Sort.java & {COMPILE}; wait", folder)
        show("a JVM and clang together: memory", memory, "MB", 128)
        show("a JVM and clang together: lost events", lost_events(folder / "recording"),
             "events", 0)
