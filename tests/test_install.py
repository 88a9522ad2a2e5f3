"""What `make install` and `make deb` leave, used from outside the checkout."""
import os
import shutil
import subprocess

import pytest

from support import BUILD, DATA, ROOT, WHYWAIT

pytestmark = pytest.mark.system
TRACE = DATA / "vm" / "disk-timer.dat"


def output(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    output("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", root)
    [program] = root.rglob("bin/whywait")
    return program.parent.parent


def check_it_works(folder, cwd):
    assert "virtio_blk" in output(folder / "whywait", TRACE, cwd=cwd).splitlines()[0]
    for program, page in ((folder / "whywait", "installed.html"), (WHYWAIT, "built.html")):
        output(program, "timeline", TRACE, "-o", page, cwd=cwd)
    assert (cwd / "installed.html").read_bytes() == (cwd / "built.html").read_bytes()
    assert output(folder / "vcpu_blocker_analyzer", "-i", TRACE).startswith("vcpu0_running\t")


def test_the_installed_program_needs_nothing_of_the_checkout(prefix, tmp_path):
    check_it_works(prefix / "bin", tmp_path)


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev")
def test_the_deb(prefix, tmp_path):
    shutil.copytree(prefix, tmp_path / "root" / "usr", symlinks=True)
    output(ROOT / "dist" / "make-deb", tmp_path / "root", tmp_path)
    [deb] = tmp_path.glob("whywait_*.deb")
    assert "libglib2.0-0" in output("dpkg-deb", "--field", deb, "Depends")
    output("dpkg-deb", "--extract", deb, tmp_path / "unpacked")
    check_it_works(tmp_path / "unpacked" / "usr" / "bin", tmp_path)


@pytest.mark.skipif(not shutil.which("help2man"), reason="needs help2man")
def test_each_command_has_a_man_page(prefix):
    usage = output(prefix / "bin" / "whywait", "--help")
    commands = [line.split()[0] for line in usage.split("Commands:\n")[1].split("\n\n")[0]
                .splitlines()]
    assert {"run", "info"} <= set(commands)
    for command in commands:
        page = (prefix / "share" / "man" / "man1" / f"whywait-{command}.1").read_text()
        assert ".SH OPTIONS" in page and ".SH EXAMPLES" in page


@pytest.mark.parametrize("line, choices", [
    ("thr", ["threads"]),
    ("report --wh", ["--what-if"]),
    ("export --format p", ["perfetto", "pprof"]),
])
def test_bash_completion(prefix, line, choices):
    script = f"""source {prefix}/share/bash-completion/completions/whywait
        COMP_WORDS=(whywait {line}); COMP_CWORD={len(line.split())}; _whywait
        echo "${{COMPREPLY[@]}}" """
    path = f"{prefix}/bin:{os.environ['PATH']}"
    assert output("bash", "-c", script, env={"PATH": path}).split() == choices
