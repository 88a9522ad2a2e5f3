"""Runs the C unit tests, so that one command runs everything."""
import subprocess

import pytest

from support import BUILD, ROOT


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "tests/unit").glob("*.c")))
def test_unit(name):
    result = subprocess.run([BUILD / "tests" / f"unit-{name}"], capture_output=True, text=True,
                            errors="replace", cwd=ROOT, timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr
