import re

import pytest

from sketch import MS, Sketch
from stacks import STACKS
from support import DATA, SHARED, needs_shared, run, run_json

PROCESS = DATA / "process"


def job(tmp_path, name, computes, waits, tid=200, program="job"):
    """A trace of `job`, which computes and then waits for a disk, in milliseconds."""
    end = computes + waits
    sketch = (Sketch().run(0, 0, "sh").fork(0, 0, "job", tid).run(0, 0, "job", "S")
              .run(computes, 0, None, "D").disk_wakes(end, 0, "job").run(end, 0, "job")
              .run(end, 0, None, "Z"))
    (tmp_path / name).write_text(str(sketch).replace("job", program))
    return tmp_path / name


def disk_frames(graph):
    """The times before and after of each disk in the flame graph."""
    return re.findall(r"<title>\[disk: .*\] \((.*) before, (.*) after", graph.read_text())


def test_causes_match_by_name_and_not_by_tid(tmp_path):
    before, after = job(tmp_path, "a", 60, 40), job(tmp_path, "b", 50, 70, tid=900)
    result = run_json("diff", before, after, "--focus", "job")
    assert (result["schema"], result["change_ns"], result["change_percent"]) == (1, 20 * MS, 20)
    assert [(c["kind"], c["name"], c["before_ns"], c["after_ns"], c["change_ns"])
            for c in result["causes"]] == [("disk", "259:0", 40 * MS, 70 * MS, 30 * MS),
                                           ("cpu", "job", 60 * MS, 50 * MS, -10 * MS)]
    assert result["notes"] == [] and result["exceeded"] is None


@pytest.mark.parametrize("waits, limit, status", [(60, "19.9", 3), (60, "20", 0), (60, "5%", 3),
                                                  (10, "0", 0), (40, "0", 0), (60, "ten", 2)])
def test_the_gate(tmp_path, waits, limit, status):
    result = run("diff", job(tmp_path, "a", 60, 40), job(tmp_path, "b", 60, waits),
                 "--focus", "job", "--fail-above", limit, status=status)
    assert ("job went from 0.10 s" in result.out) == (status != 2)


def test_a_disk_that_one_trace_cannot_name_is_still_the_same(tmp_path):
    before, after = job(tmp_path, "a", 60, 40), job(tmp_path, "b", 60, 40)
    after.write_text(re.sub(r".*block_rq_complete.*\n", "", after.read_text())
                     .replace("nvme0q1", "nvme0q2"))
    result = run_json("diff", before, after, "--focus", "job", "-o", tmp_path / "diff.svg")
    assert {cause["change_ns"] for cause in result["causes"]} == {0}
    assert disk_frames(tmp_path / "diff.svg") == [("40.0 ms", "40.0 ms")]


def test_the_graph_has_one_disk_where_only_one_format_knows_its_name(tmp_path):
    recording = DATA / "recordings" / "version-1" / "lock-behind-disk.ww"
    before = PROCESS / "lock-behind-disk.txt.zst"
    text = run("diff", before, recording, "-o", tmp_path / "d.svg").out
    assert disk_frames(tmp_path / "d.svg") == re.findall(r"(\S+ s) +(\S+ s) +disk +vda", text)


def test_two_builds_with_different_names_are_one_program(tmp_path):
    before = job(tmp_path, "a", 60, 40, program="old")
    after = job(tmp_path, "b", 50, 40, program="new")
    causes = run_json("diff", before, after, "--focus", "200")["causes"]
    assert [(c["name"], c["change_ns"]) for c in causes] == [("old → new", -10 * MS), ("259:0", 0)]


def test_a_run_that_was_not_seen_whole_is_noted(tmp_path):
    trace = job(tmp_path, "a", 60, 40)
    assert "from its start to its end" in run("diff", trace, trace, "-f", "job", "--to", "50ms").out


@pytest.mark.parametrize("folder, ending", [
    (PROCESS, ".txt.zst"), pytest.param(SHARED / "traces/process", ".dat", marks=needs_shared)])
@pytest.mark.parametrize("name, kind, words", [("lock-behind-disk", "disk", "waiting for disk"),
                                               ("pipeline", "cpu", "filter computing")])
def test_the_planted_cause_is_named(folder, ending, name, kind, words):
    traces = folder / f"{name}-fixed{ending}", folder / (name + ending)
    result = run_json("diff", *traces)
    assert result["causes"][0]["kind"] == kind and result["causes"][0]["change_ns"] > 0
    assert sum(cause["change_ns"] for cause in result["causes"]) == result["change_ns"]
    assert words in run("diff", *traces).out.splitlines()[0]
    assert re.search(f"{words}.*less", run("diff", *reversed(traces)).out.splitlines()[0])


def test_the_graph_shows_what_was_added_and_removed(tmp_path):
    run("diff", job(tmp_path, "a", 60, 40), job(tmp_path, "b", 50, 70), "--focus", "job",
        "-o", tmp_path / "diff.svg")
    graph = (tmp_path / "diff.svg").read_text()
    assert "[disk: 259:0] (40.0 ms before, 70.0 ms after, +30.0 ms)" in graph
    assert "[running] (60.0 ms before, 50.0 ms after, -10.0 ms)" in graph


def test_formats_may_differ_and_functions_show_only_if_both_have_them(tmp_path):
    with_stacks = STACKS / "lock-behind-disk-perf.data.zst"
    for before, has_functions in (with_stacks, True), (PROCESS / "lock-behind-disk.txt.zst", False):
        run("diff", before, with_stacks, "--kallsyms", STACKS / "kallsyms.zst",
            "-o", tmp_path / "diff.svg")
        assert ("submit_bio_wait" in (tmp_path / "diff.svg").read_text()) == has_functions


def test_an_error_names_its_trace(tmp_path):
    good = job(tmp_path, "a", 60, 40)
    error = run("diff", good, PROCESS / "pipeline.txt.zst", "--focus", "job", status=1).err
    assert "pipeline.txt.zst: no thread or process 'job'" in error
    run("diff", good, status=2)
    run("diff", "-", "-", status=2)


def test_time_that_only_moved_between_threads_is_not_the_news(tmp_path):
    before, after = job(tmp_path, "a", 60, 40), job(tmp_path, "b", 60, 50)
    for path, name in (before, "left"), (after, "right"):
        path.write_text(path.read_text().replace("job", name))
    verdict = run_json("diff", before, after, "--focus", "200")["verdict"]
    assert verdict.endswith("waiting for disk 259:0: 10.0 ms more.")
