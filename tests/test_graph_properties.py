"""What must hold of any trace, on seeded random programs and on the recordings of real ones."""
import os
import random
import re
import subprocess

import pytest

from staged import Stage
from support import DATA, run_json

SEEDS = range(int(os.environ.get("WHYWAIT_SEEDS", 12)))
RECORDINGS = sorted((DATA / "process").glob("*.txt.zst"))


def report(text, *changes, focus=None):
    return run_json("report", "-", *(["--focus", focus] if focus else []),
                    *(f"--what-if={change}" for change in changes), input=text)


def shares(document):
    return {(cause["kind"], cause["name"]): cause["ns"] / document["focus"]["elapsed_ns"]
            for cause in document["causes"]}


def work(thread, dice, length):
    for _ in range(dice.randint(1, 3)):
        thread.run(length(dice.uniform(2, 30)))
        if dice.random() < 0.6:
            dice.choice([thread.read, thread.sleep])(length(dice.uniform(2, 30))).run(length(2))
    return thread


def program(seed, parallel, length=lambda ms: ms):
    """Rounds of children that main forks and joins. With `parallel`, main works beside them."""
    dice = random.Random(seed)
    main = Stage().thread("main")
    for round_ in range(dice.randint(2, 5)):
        work(main, dice, length)
        children = [work(main.fork("abcdefghijklmno"[3 * round_ + i]), dice, length)
                    for i in range(dice.randint(1, 3) if parallel else 1)]
        if parallel:
            work(main, dice, length)
        for child in sorted(children, key=lambda child: child.now):
            main.reap(child) if child.now > main.now else child.exit()
    main.run(length(1)).exit()
    return main.stage.text()


@pytest.mark.parametrize("seed", SEEDS)
def test_agreement_a_change_saves_exactly_what_blame_gave_its_cause(seed):
    text = program(seed, parallel=False)
    for cause in report(text, focus="main")["causes"]:
        factor = random.Random(seed).choice([0, 0.5, 2])
        what_if = report(text, f"{cause['kind']}:{cause['name']}={factor}", focus="main")["what_if"]
        assert what_if["changes"][0]["blamed_ns"] == cause["ns"]
        # The trace's times are whole microseconds, and a child takes ten of them to die.
        assert what_if["saved_ns"] == pytest.approx(cause["ns"] * (1 - factor), abs=60_000)


@pytest.mark.parametrize("seed", SEEDS)
def test_agreement_a_little_more_of_a_cause_costs_its_share(seed):
    text = program(seed, parallel=True)
    document = report(text, focus="main")
    for cause in document["causes"][:3]:
        what_if = report(text, f"{cause['kind']}:{cause['name']}=1.01", focus="main")["what_if"]
        assert -what_if["saved_ns"] == pytest.approx(cause["ns"] / 100, rel=0.05, abs=2_000)


@pytest.mark.parametrize("seed", SEEDS)
def test_continuity_one_percent_moves_no_prediction_and_no_blame_off_the_path(seed):
    noise = random.Random(-seed)
    texts = [program(seed, True), program(seed, True, lambda ms: ms * noise.uniform(0.99, 1.01))]
    for change in ["cpu=0.5", "main=0.25", "disk=0", "timer=0"]:
        before, after = (report(text, change, focus="main") for text in texts)
        assert after["what_if"]["saved_ns"] == pytest.approx(
            before["what_if"]["saved_ns"], abs=0.05 * before["focus"]["elapsed_ns"])
    # A cause is on the critical path, give or take the noise, if a tenth more of it costs time.
    for cause in after["causes"]:
        if cause["ns"] > 0.05 * after["focus"]["elapsed_ns"]:
            slower = report(texts[0], f"{cause['kind']}:{cause['name']}=1.1", focus="main")
            assert slower["what_if"]["saved_ns"] < 0


def scaled(path, numerator, denominator):
    def scale(match):
        ns = int(match[1] + match[2]) * numerator // denominator
        return f" {ns // 10**9}.{ns % 10**9:09}: "
    text = subprocess.run(["zstd", "-dc", path], capture_output=True, check=True).stdout.decode()
    return re.sub(r" (\d+)\.(\d{9}): ", scale, text)


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.name.split(".")[0])
def test_scale_ten_times_faster_or_slower_gives_the_same_shares(path):
    usual, *others = (report(scaled(path, *ratio), "cpu=0.5", "disk=0")
                      for ratio in [(1, 1), (1, 10), (10, 1)])
    for other in others:
        for key in {*shares(usual), *shares(other)}:
            assert shares(other).get(key, 0) == pytest.approx(shares(usual).get(key, 0), abs=0.02)
        for prediction in "what_if", "remedy":
            assert other[prediction]["saved_ns"] / other["focus"]["elapsed_ns"] == pytest.approx(
                usual[prediction]["saved_ns"] / usual["focus"]["elapsed_ns"], abs=0.02)
