"""seeds.py TARGET FOLDER: unpacks a fuzz target's seeds, from tests/data/seeds, into FOLDER."""
import subprocess
import sys
from pathlib import Path

SEEDS = Path(__file__).resolve().parent.parent / "data" / "seeds"

target, folder = sys.argv[1], Path(sys.argv[2])
# A target with no seeds of its own takes any format.
for seed in (SEEDS / target if (SEEDS / target).is_dir() else SEEDS).rglob("*"):
    if seed.is_file():
        subprocess.run(["zstd", "-dcqf", seed], check=True,
                       stdout=(folder / f"{seed.parent.name}-{seed.stem}").open("wb"))
