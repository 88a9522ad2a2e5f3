"""Under sudo, and as an ordinary user. Root's files here are scratch files of the test's own."""
import json
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from record_support import MS, build_program, folded, started, wait_until, weight
from support import DATA, WHYWAIT, needs_root, run
from test_stacks import debug_file
from tlb_support import build_mock

pytestmark = [pytest.mark.system, needs_root]
USER = pwd.getpwnam("nobody")
TRACE = DATA / "recordings" / "version-1" / "disk-ipi.ww"
SUDO = {**os.environ, "SUDO_UID": str(USER.pw_uid), "SUDO_GID": str(USER.pw_gid)}
CAP_DAC_OVERRIDE, CAP_SETUID, CAP_SYS_ADMIN = 1, 7, 21


@pytest.fixture
def home():
    """The user's folder, which holds `../roots/precious` and a private folder's `open/`."""
    with tempfile.TemporaryDirectory() as top:
        os.chmod(top, 0o755)
        for name, mode in ("home", 0o755), ("roots", 0o755), ("shut", 0o700), ("shut/open", 0o777):
            Path(top, name).mkdir()
            Path(top, name).chmod(mode)
        os.chown(Path(top, "home"), USER.pw_uid, USER.pw_gid)
        precious = Path(top, "roots", "precious")
        precious.write_text("root's")
        yield Path(top, "home")
        assert (precious.read_bytes(), precious.stat().st_uid) == (b"root's", 0)
        assert os.listdir(precious.parent) == ["precious"]
        assert not os.listdir(Path(top, "shut", "open"))


def sudo(home, *args, env=SUDO, **options):
    return run(*args, cwd=home, env=env, **options)


@pytest.mark.parametrize("variables", [
    {"SUDO_UID": USER.pw_uid}, {"PKEXEC_UID": USER.pw_uid}, {"DOAS_USER": USER.pw_name}], ids=str)
def test_the_command_and_its_files_are_the_invoking_users(home, variables):
    env = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    done = sudo(home, "run", "-o", "x.ww", "--timeline", "x.html", "sh", "-c",
                "id -u; id -G; echo $HOME; grep CapPrm /proc/$$/status", env=env)
    assert done.out.split()[:5] == [
        str(USER.pw_uid), str(USER.pw_gid), USER.pw_dir, "CapPrm:", "0" * 16]
    assert {(path.name, path.stat().st_uid) for path in home.iterdir()} == {
        ("x.ww", USER.pw_uid), ("x.html", USER.pw_uid)}
    assert (home / "x.ww").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("variable", ["SUDO_UID", "PKEXEC_UID", "DOAS_USER"])
def test_an_unknown_invoking_user_is_not_taken_for_root(home, variable):
    done = sudo(home, "record", "touch", "ran", env={**os.environ, variable: "?"}, status=1)
    assert variable in done.err and not os.listdir(home)


@pytest.mark.parametrize("link, target, output", [
    ("whywait.ww", "../roots/precious", []),
    ("out", "../roots", ["-o", "out/precious"]),
    ("out", "../roots", ["-o", "out/new"]),
    ("out", "../shut/open", ["-o", "out/new"]),
    ("out", "../roots/precious", ["--last", "1s", "-o", "out"]),
], ids=str)
def test_a_link_planted_before_is_refused_before_the_command_runs(home, link, target, output):
    (home / link).symlink_to(target)
    done = sudo(home, "record", *output, "touch", "ran", status=1)
    assert "Permission denied" in done.err and "rights of nobody" in done.err
    assert os.listdir(home) == [link]


@pytest.mark.parametrize("command", [["flame"], ["timeline"], ["export", "--format", "csv"],
                                     ["diff", TRACE]], ids=lambda command: command[0])
def test_every_command_reads_as_root_and_writes_as_the_user(home, command):
    trace = shutil.copy(TRACE, home.parent / "shut")
    (home / "link").symlink_to("../roots/precious")
    assert "Permission denied" in sudo(home, *command, trace, "-o", "link", status=1).err
    sudo(home, *command, trace, "-o", "new")
    assert (home / "new").stat().st_uid == USER.pw_uid


@pytest.mark.parametrize("options", [["run", "--timeline"], ["record", "--last", "1s", "-o"]],
                         ids=lambda options: options[1])
@pytest.mark.parametrize("plant", ["ln -s ../../roots/precious out/precious",
                                   "rmdir out; ln -s ../roots out"], ids=["file", "folder"])
def test_a_link_that_the_command_plants_is_refused(home, options, plant):
    (home / "out").mkdir()
    os.chown(home / "out", USER.pw_uid, USER.pw_gid)
    done = sudo(home, *options, "out/precious", "sh", "-ec", plant, status=1,
                env={**SUDO, "TMPDIR": str(home)})
    assert "Permission denied" in done.err


def test_roots_file_in_the_users_folder_is_spared(home):
    (home / "roots").write_text("root's")
    (home / "link").symlink_to("roots")
    for name in "roots", "link":
        sudo(home, "record", "-o", name, "true", status=1)
    assert (home / "roots").read_bytes() == b"root's"


def test_tmpdir_is_reached_as_the_user(home):
    done = sudo(home, "run", "touch", "ran", env={**SUDO, "TMPDIR": str(home.parent / "roots")},
                status=1)
    assert "Permission denied" in done.err and not os.listdir(home)


def test_root_is_given_up_and_roots_process_still_has_names(home):
    program = shutil.copy("/bin/sleep", home.parent / "shut")
    with started(program, 60) as target, started(
            WHYWAIT, "record", "-p", target.pid, env=SUDO, cwd=home) as recorder:
        assert "recording" in recorder.stderr.readline()
        for thread in Path(f"/proc/{recorder.pid}/task").iterdir():
            status = dict(line.split(":", 1) for line in (thread / "status").open())
            assert status["Uid"].split() == [str(USER.pw_uid)] * 4
            assert not any(int(status["CapPrm"], 16) >> capability & 1
                           for capability in (CAP_DAC_OVERRIDE, CAP_SETUID, CAP_SYS_ADMIN))
        size = (home / "whywait.ww").stat().st_size
        wait_until(lambda: (home / "whywait.ww").stat().st_size > size)
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait(60) == 0
    stacks = folded(home / "whywait.ww", "--off")
    assert weight(stacks, "clock_nanosleep", "hrtimer_nanosleep") > 10 * MS


def test_a_slow_request_is_saved_as_the_user_and_through_no_link(home):
    stress = build_program("stress", home)
    (home / "x.1.ww").symlink_to("../roots/precious")
    done = subprocess.run([WHYWAIT, "record", "--last", "1s", "--save-if-slower", "1ns", "-o",
                           "x.ww", stress, "peers", "3"],
                          cwd=home, env=SUDO, capture_output=True, text=True)
    if "cannot see requests" in done.stderr:
        pytest.skip("this kernel cannot mark requests")
    assert done.returncode == 0 and (home / "x.2.ww").stat().st_uid == USER.pw_uid


@pytest.mark.parametrize("folder, fetched", [("home", True), ("shut", False)])
def test_debug_files_are_fetched_with_the_users_rights(home, folder, fetched):
    program = build_program("stress", home)
    debug_file(program, home.parent / folder / "buildid")
    subprocess.run(["strip", program], check=True)
    sudo(home, "record", program, "naps", 20,
         env={**SUDO, "DEBUGINFOD_URLS": (home.parent / folder).as_uri(),
              "DEBUGINFOD_CACHE_PATH": str(home / "cache")})
    assert (weight(folded(home / "whywait.ww", "--off"), "nap") > 0) == fetched


def test_the_browser_of_view_is_the_users(home):
    (home / "xdg-open").write_text(
        "#!/bin/sh\n{ id -u; echo $HOME; grep CapPrm /proc/$$/status; } >draft; mv draft seen\n")
    (home / "xdg-open").chmod(0o755)
    env = {**SUDO, "BROWSER": "any", "PATH": f"{home}:{os.environ['PATH']}"}
    with started(WHYWAIT, "view", TRACE, env=env, cwd=home, stdout=subprocess.DEVNULL):
        wait_until((home / "seen").exists)
    assert (home / "seen").read_text().split() == [
        str(USER.pw_uid), USER.pw_dir, "CapPrm:", "0" * 16]


def test_an_ordinary_user_reads_and_writes_but_cannot_record(home):
    def as_user(*args):
        return subprocess.run([program, *args], cwd=home, user=USER.pw_uid, group=USER.pw_gid,
                              extra_groups=[], capture_output=True, text=True)
    program = shutil.copy(WHYWAIT, home.parent)
    shutil.copy(TRACE, home / "x.ww")
    (home / "link").symlink_to("../roots/precious")
    assert as_user("flame", "x.ww", "-o", "x.svg").returncode == 0
    assert "Permission denied" in as_user("flame", "x.ww", "-o", "link").stderr
    refused = as_user("record", "touch", "ran")
    assert refused.returncode == 1 and "sudo" in refused.stderr
    assert sorted(os.listdir(home)) == ["link", "x.svg", "x.ww"]


def test_the_tlb_probes_attach_under_sudo(home):
    mock = build_mock(home, "-O2")
    done = sudo(home, "tlb", "--json", "--", mock, input="start 0 1\nself 0 10\n")
    assert json.loads(done.out)["flushes"] == 30
