"""What the tests share: the program under test, the fixtures, and the optional shared traces."""
import csv
import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("WHYWAIT_BUILD", ROOT / "build")).resolve()
WHYWAIT = BUILD / "whywait"
DATA = ROOT / "tests" / "data"
SHARED = Path(os.environ.get("WHYWAIT_SHARED", ROOT.parent / "shared"))

needs_shared = pytest.mark.skipif(not (SHARED / "traces").is_dir(), reason=f"{SHARED} is absent")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def run(*args, status=0, input=None, timeout=120, **options):
    """Runs whywait and checks its exit status (None: 0 or 1). `.out` and `.err` are text."""
    if isinstance(input, str):
        input = input.encode()
    result = subprocess.run([WHYWAIT, *map(str, args)], input=input or b"", capture_output=True,
                            timeout=timeout, **options)
    result.out = result.stdout.decode(errors="surrogateescape")
    result.err = result.stderr.decode(errors="surrogateescape")
    assert result.returncode in ((0, 1) if status is None else (status,)), result.err
    assert "Sanitizer" not in result.err and "runtime error:" not in result.err, result.err
    return result


def run_json(*args, **options):
    return json.loads(run(*args, "--json", **options).stdout)


def read_tsv(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def truth(recording, folder=SHARED / "traces" / "process"):
    """What was measured while a process trace was recorded: quantity -> value."""
    return {row["quantity"]: int(row["value"]) if row["value"].isdigit() else row["value"]
            for row in read_tsv(folder / "truth.tsv") if row["file"] == recording}
