"""The readers and the model together, against a scheduler whose true answer is known."""
import functools
import os

import pytest

from dialects import DIALECTS
from simulator import STATES, Simulation
from support import run, run_json

MICROSECOND = 1000
simulate = functools.lru_cache(Simulation)


def read(simulation, dialect):
    """Each true thread with what whywait made of it, and the trace's quality."""
    result = run_json("threads", "-", input=DIALECTS[dialect].write(simulation.records))
    threads = sorted(result["threads"], key=lambda thread: thread["start_ns"])
    assert [thread["start_ns"] for thread in threads] == [
        task.start * MICROSECOND for task in simulation.tasks]
    for thread in threads:
        spent = sum(thread[f"{state}_ns"] for state in (*STATES, "unknown"))
        assert spent == thread["end_ns"] - thread["start_ns"]
    assert result["quality"]["malformed"] == 0
    return zip(simulation.tasks, threads), result["quality"]


def check_exactly(simulation, dialect):
    pairs, quality = read(simulation, dialect)
    assert not quality["missed_switches"] and not quality["out_of_order"] and not quality["gaps"]
    for task, thread in pairs:
        assert {state: thread[f"{state}_ns"] for state in STATES} == {
            state: task.spent[state] * MICROSECOND for state in STATES}, task
        assert thread["end_ns"] == task.end * MICROSECOND
        assert thread["name"] == task.name
        assert task.traded_tid or (thread["tid"], thread["pid"]) == (task.tid, task.tgid)


def test_the_simulation_holds_the_hard_cases():
    simulation = simulate(1)
    for case in "early wake-up", "reused tid", "exec from a non-leader":
        assert simulation.happened[case] > 0
    assert len({record.time for record in simulation.records}) < len(simulation.records) / 2


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_true_times_and_names(dialect):
    check_exactly(simulate(1), dialect)


@pytest.mark.parametrize("seed", range(2, 2 + int(os.environ.get("WHYWAIT_SEEDS", len(DIALECTS)))))
def test_other_schedules(seed):
    check_exactly(Simulation(seed, cpus=2 + seed % 5), list(DIALECTS)[seed % len(DIALECTS)])


@pytest.mark.parametrize("dialect", ["kernel", "3.0", "report", "perf -g"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("WHYWAIT_SEEDS", 3))))
def test_loss_makes_time_unknown_and_never_wrong(seed, dialect):
    simulation = simulate(seed, loss=True)
    pairs, quality = read(simulation, dialect)
    assert quality["lost_events"] == simulation.lost_events > 0
    unknown = lived = 0
    for task, thread in pairs:
        for state in STATES:
            assert thread[f"{state}_ns"] <= task.spent[state] * MICROSECOND, (state, task)
        unknown += thread["unknown_ns"]
        lived += thread["end_ns"] - thread["start_ns"]
    assert 0 < unknown < lived / 2


@pytest.mark.parametrize("dialect", ["kernel", "report of two instances", "perf -g"])
def test_many_chunks_of_names_with_newlines(dialect):
    """Nearly every line is broken, so the chunks' borders must fall among broken lines."""
    check_exactly(simulate(1, steps=12000, names=("two\nlines", "a\n\nb", "x\ny\nz")), dialect)


@pytest.mark.parametrize("dialect", ["report", "perf -g"])
def test_output_is_the_same_for_any_jobs_and_without_vector_instructions(dialect, tmp_path):
    path = tmp_path / "trace"
    path.write_text(DIALECTS[dialect].write(simulate(7, steps=12000, loss=True).records))
    outputs = {run("threads", "--json", "--jobs", jobs, path).out for jobs in (1, 2, 5, 64)}
    outputs.add(run("threads", "--json", path, env={**os.environ, "WHYWAIT_NO_SIMD": "1"}).out)
    assert len(outputs) == 1
