"""The unit tests of the viewer's state logic, in viewer/test, which need no browser."""
import shutil
import subprocess

import pytest

from support import ROOT


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize("source", sorted((ROOT / "viewer" / "test").glob("*.test.ts")),
                         ids=lambda path: path.name)
def test_units(source, tmp_path):
    bundle = tmp_path / "test.js"
    subprocess.run(["esbuild", source, "--bundle", "--platform=node", f"--outfile={bundle}",
                    "--log-level=warning"], check=True)
    result = subprocess.run(["node", bundle], capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr
