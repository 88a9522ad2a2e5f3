"""No output replaces an input or another output, and a failure leaves nothing behind."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from record_support import wait_until
from support import DATA, WHYWAIT, needs_root, run

TRACE = DATA / "recordings" / "version-1" / "disk-ipi.ww"


@pytest.fixture
def trace(tmp_path):
    """x.ww, which is also named soft and hard. It must outlast the test."""
    path = Path(shutil.copy(TRACE, tmp_path / "x.ww"))
    (tmp_path / "soft").symlink_to("x.ww")
    os.link(path, tmp_path / "hard")
    yield path
    assert path.read_bytes() == (tmp_path / "hard").read_bytes() == TRACE.read_bytes()
    assert sorted(os.listdir(tmp_path)) == ["hard", "soft", "x.ww"]


@pytest.mark.parametrize("name", ["x.ww", "soft", "hard"])
@pytest.mark.parametrize("command", [["flame"], ["timeline"], ["export", "--format", "perfetto"],
                                     ["diff", TRACE]], ids=lambda command: command[0])
def test_the_trace_is_not_replaced(trace, command, name):
    assert "also an input" in run(*command, trace, "-o", name, cwd=trace.parent, status=1).err


def test_nor_is_standard_input_or_the_table_of_symbols(trace):
    with trace.open() as file:
        assert subprocess.run([WHYWAIT, "flame", "-", "-o", trace], stdin=file).returncode == 1
    assert "also an input" in run("flame", TRACE, "--kallsyms", trace, "-o", trace, status=1).err


def test_nor_is_a_guests_trace(trace):
    assert "also an input" in run("timeline", TRACE, "--guest", trace, "-o", trace, status=1).err


def test_nor_is_it_appended_to(trace):
    with trace.open("a") as file:
        assert subprocess.run([WHYWAIT, "flame", "--folded", trace], stdout=file).returncode == 1


@pytest.mark.parametrize("recording, page, reason", [
    ("new", "new", "another output"), ("new", "./new", "another output"),
    ("x.ww", "soft", "another output"), ("x.ww", "hard", "another output"),
    ("new", "no/such", "No such file"), ("no/such", "new", "No such file"),
    ("new", ".", "Is a directory"), ("new", "x.ww/", "Not a directory")])
def test_run_checks_its_outputs_before_the_command(trace, recording, page, reason):
    assert reason in run("run", "-o", recording, "--timeline", page, "touch", "ran",
                         cwd=trace.parent, status=1).err


@needs_root
@pytest.mark.system
def test_a_page_that_the_command_links_to_the_recording_is_refused(tmp_path):
    done = run("run", "-o", "x.ww", "--timeline", "page", "ln", "-s", "x.ww", "page", cwd=tmp_path,
               status=1)
    assert "also an input" in done.err and "whywait" in run("info", tmp_path / "x.ww").out


@needs_root
@pytest.mark.system
def test_a_recording_does_not_take_the_place_of_a_closed_stream(tmp_path):
    script = 'exec "$0" record -d 1ms -- sh -c "ls -l /proc/$$/fd/ >fds; sleep 0.1" <&- >&- 2>&-'
    subprocess.run(["sh", "-c", script, WHYWAIT], cwd=tmp_path, check=True)
    assert all(f" {fd} -> /dev/null" in (tmp_path / "fds").read_text() for fd in range(3))
    run("info", "--strict", tmp_path / "whywait.ww")


@needs_root
def test_the_recorded_program_is_not_replaced(tmp_path):
    program = shutil.copy("/bin/true", tmp_path)
    assert "also an input" in run("record", "-o", program, program, status=1).err


def test_a_link_to_another_file_is_followed_and_its_mode_kept(tmp_path):
    (tmp_path / "real").touch(0o640)
    (tmp_path / "link").symlink_to("real")
    run("flame", TRACE, "-o", tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and "<svg" in (tmp_path / "real").read_text()
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o640


def test_even_kill_9_leaves_no_draft(tmp_path):
    with subprocess.Popen([WHYWAIT, "timeline", "-", "-o", tmp_path / "page"],
                          stdin=subprocess.PIPE) as process:
        wait_until(lambda: any(str(tmp_path) + "/" in os.path.realpath(fd)
                               for fd in Path(f"/proc/{process.pid}/fd").iterdir()))
        process.kill()
    assert not os.listdir(tmp_path)
