"""What every command shares: help, exit codes, and output that stays text."""
import csv
import io
import re
import subprocess

import pytest

from sketch import Sketch
from support import DATA, WHYWAIT, run

TRACE = DATA / "process" / "pipeline.txt.zst"
COMMANDS = ("run record report requests threads vcpu flame timeline view tlb diff export "
            "info").split()


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command):
    assert f"\n  {command} " in run("--help").out
    assert re.search(rf"Examples:\n.*whywait {command}", run(command, "--help").out)


def test_version():
    assert re.fullmatch(r"whywait \d+\.\d+\.\d+\n", run("--version").out)


@pytest.mark.parametrize("args", [
    [], ["thread"], ["threads"], ["threads", TRACE, TRACE], ["threads", TRACE, "--bogus"],
    ["threads", TRACE, "--sort", "size"], ["threads", TRACE, "--json", "--csv"],
    ["info", TRACE, "--from", "soon"], ["info", TRACE, "--from", "2s", "--to", "1s"],
    ["info", TRACE, "--jobs", "0"], ["run", "-o", "/dev/null", "true"],
    ["record", "--max-saves", "1", "true"],
    ["record", "--last", "1s", "--save-if-slower", "1ms", "-o", "/dev/null", "true"],
])
def test_wrong_usage_exits_2(args):
    result = run(*args, status=2)
    assert result.err and not result.out


def test_unusable_input_exits_1_and_names_the_file(tmp_path):
    assert "absent.dat" in run(tmp_path / "absent.dat", status=1).err
    assert "past the end" in run("threads", TRACE, "--from", "1h", status=1).err


def test_a_bare_trace_is_reported():
    assert run(TRACE).out == run("report", TRACE).out


def test_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        result = subprocess.run([WHYWAIT, "threads", TRACE], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1 and b"No space left" in result.stderr


def test_a_closed_pipe_is_not():
    with subprocess.Popen([WHYWAIT, "threads", "-", "--json"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        process.stdin.write(TRACE.read_bytes())
        process.stdin.close()
        assert process.stderr.read() == b"" and process.wait() == 0


def test_names_stay_text():
    trace = str(Sketch().run(0, 0, "\033[31mred").run(1, 0, '=A1,"x"', "R").end(3))
    for args in (["threads"], ["threads", "--csv"], ["report", "--focus", "101"]):
        text = run(*args, "-", input=trace).out
        assert "\033" not in text and "\\x1b[31mred" in text
    rows = csv.DictReader(io.StringIO(run("threads", "--csv", "-", input=trace).out))
    assert "'=A1,\"x\"" in [row["name"] for row in rows]


RECORDING = DATA / "recordings" / "version-1" / "disk-ipi.ww"


def test_a_short_option_takes_an_attached_value(tmp_path):
    assert run("info", "-j1", RECORDING).out == run("info", "-j", "1", RECORDING).out
    run("export", "-fcsv", "-o-j2", RECORDING, cwd=tmp_path)
    run("export", "-f", "csv", "-o", "-j3", "--", RECORDING, cwd=tmp_path)
    assert (tmp_path / "-j2").read_text() == (tmp_path / "-j3").read_text() != ""
    assert "'x'" in run("record", "-adx", status=2).err
    assert "'x'" in run("record", "-dx", "-o/dev/foo", "true", "-dy", status=2).err


@pytest.mark.parametrize("command", ["report", "flame", "timeline", "view"])
def test_f_is_focus(command, tmp_path):
    assert "nobody" in run(command, "-fnobody", RECORDING, status=1, cwd=tmp_path).err
