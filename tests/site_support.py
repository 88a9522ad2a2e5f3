"""Checks of what waits are named for, shared by the tests on this machine and in the lab VM."""
import csv
import io

from support import run, run_json


def text(name):
    """As JSON and CSV give a name that is not UTF-8."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def rows(path, *options):
    exported = run("export", "--format", "csv", "--root-cause", path, "-o", "-", *options).out
    return list(csv.DictReader(io.StringIO(exported, newline="")))


def waits(path, *options):
    """(kind, name) -> the report's entry, for each resource that the path passed through."""
    return {(wait["resource"]["kind"], wait["resource"]["name"]): wait
            for wait in run_json("report", path, *options)["waits"] if wait["resource"]}


def parts(path, kind, *options):
    return [part for cause in run_json("report", path, *options)["causes"] if cause["kind"] == kind
            for part in cause["parts"]]


def check_wait_sites(path, expected):
    """`expected` is what lab/recorder/wait_sites.py printed."""
    found = waits(path, "--focus", "waiter")
    for label in ("recv", "unix", "select", "poll", "epoll", "fifo", "reused descriptor", "hostile",
                  "flock", "lockf"):
        wait = found[expected[label]["kind"], text(expected[label]["name"])]
        assert (wait["count"], wait["holder"]["pid"]) == (1, expected[label]["helper"]), label
    [deep] = [name for _, name in found if name.endswith("deep.fifo")]
    assert deep.startswith(".../") and expected["deep"]["name"].endswith(deep[3:])
    assert 1024 < len(deep) < 1300


def check_locks(path):
    """For lab/recorder/src/locks.c."""
    locks = {name: wait for (kind, name), wait in waits(path, "--focus", "locks").items()
             if kind == "lock" and wait["code"]["function"] == "read_cache" and wait["ns"] > 5e7}
    assert sorted(name.partition(" 0x")[0] for name in locks) == ["cache_lock", "mutex"]
    assert {wait["holder"]["code"]["function"] for wait in locks.values()} == {"refresh_cache"}
