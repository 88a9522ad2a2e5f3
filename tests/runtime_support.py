"""The Pythons, JDKs and Gos that this machine has, and stacks with their source lines."""
import os
import re
from pathlib import Path

import pytest

from record_support import folded
from support import ROOT

PROGRAMS = ROOT / "lab" / "runtimes"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
INSTALLED = Path(os.environ.get("WHYWAIT_RUNTIMES", CACHE / "whywait" / "runtimes"))
PYENV = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")) / "versions"
PY_SPY = INSTALLED / "py-spy" / "bin" / "py-spy"


def first_of(*patterns):
    """The first file that matches one of these (folder, pattern) pairs, or None."""
    found = (path for folder, pattern in patterns for path in sorted(Path(folder).glob(pattern)))
    return next(found, None)


def case(name, *patterns):
    """A test's parameter, which skips it if there is no such file."""
    path = first_of(*patterns)
    reason = f"{name} is not installed: see lab/runtimes/install"
    return pytest.param(path, id=name, marks=pytest.mark.skipif(not path, reason=reason))


def python(version):
    """pyenv's have a libpython; Debian's and conda-forge's are linked statically."""
    if version == "debian":
        return case("Debian's Python", ("/usr/bin", "python3"))
    return case(f"Python {version}", (PYENV, f"{version}.*/bin/python3"),
                (INSTALLED, f"python-{version}/bin/python3"))


def java(version):
    return case(f"Java {version}", ("/usr/lib/jvm", f"*-{version}-*/bin/javac"),
                (INSTALLED, f"openjdk-{version}/bin/javac"))


def split_frame(frame):
    """"nap (app.py:9)" -> ("nap", "app.py", 9); a frame with no line has None for both."""
    match = re.fullmatch(r"(.*) \((.*):(\d+)\)", frame)
    return (match[1], match[2], int(match[3])) if match else (frame, None, None)


def source_stacks(path, suffix, *options):
    """The frames from files with this suffix, as (function, file's name, line) -> nanoseconds."""
    found = {}
    for stack, ns in folded(path, "--lines", *options).items():
        frames = tuple((function, os.path.basename(file), line)
                       for function, file, line in map(split_frame, stack)
                       if file and file.endswith(suffix))
        found[frames] = found.get(frames, 0) + ns
    return found
