"""Configuring on machines that lack some of what the recorder needs."""
import os
import shutil
import subprocess

import pytest

from support import ROOT

WRAPPER = '#!/bin/sh\necho "WARNING: bpftool not found for kernel 6.8.0" >&2\nexit 2\n'
WORKING = '#!/bin/sh\necho "Usage: bpftool gen object OUTPUT_FILE INPUT_FILE" >&2\n'


def install(path, script):
    path.parent.mkdir(parents=True)
    path.write_text(script)
    path.chmod(0o755)
    return path


def find_bpftool(root):
    path = f"{root}/usr/sbin:{os.environ['PATH']}"
    return subprocess.run([ROOT / "scripts" / "find-bpftool", root], capture_output=True, text=True,
                          env={"PATH": path}).stdout.strip()


def test_ubuntus_failing_wrapper_is_passed_over(tmp_path):
    install(tmp_path / "usr/sbin/bpftool", WRAPPER)
    assert find_bpftool(tmp_path) == ""
    other = install(tmp_path / "usr/lib/linux-tools/5.15.0-91-generic/bpftool", WORKING)
    assert find_bpftool(tmp_path) == str(other)


@pytest.mark.system
@pytest.mark.skipif(not shutil.which("meson"), reason="needs meson")
def test_an_old_libbpf_leaves_the_recorder_out_and_says_so(tmp_path):
    (tmp_path / "libbpf.pc").write_text("Name: libbpf\nDescription: old\nVersion: 0.5.0\n")
    install(tmp_path / "bin/bpftool", WRAPPER)
    said = subprocess.run(["meson", "setup", tmp_path / "build"], cwd=ROOT, check=True, text=True,
                          capture_output=True,
                          env={**os.environ, "PKG_CONFIG_PATH": str(tmp_path),
                               "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}).stdout
    assert "the recorder is left out" in said and "libbpf is 0.5.0" in said
