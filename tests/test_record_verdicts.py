"""Verdicts on small Python programs that mostly sleep, so that their times are known."""
import sys

import pytest

from record_support import MS
from support import needs_root, run, run_json

pytestmark = [pytest.mark.system, needs_root]

TWO_STAGES = """
import queue, threading, time
jobs = queue.Queue(2)
def store():
    while jobs.get():
        time.sleep(0.04)
def parse():
    for _ in range(15):
        time.sleep(0.02)
        jobs.put(True)
    jobs.put(False)
threading.Thread(target=store).start()
parse()
"""

PROCESS_LOCK = """
import multiprocessing, time
lock = multiprocessing.Lock()
def update():
    with lock:
        time.sleep(0.2)
for _ in range(3):
    multiprocessing.get_context("fork").Process(target=update).start()
"""

FOUR_THREADS = """
import queue, threading, time
pool, jobs, step = queue.Queue(), queue.Queue(), threading.Barrier(4)
def share_a_connection(_):
    connection = pool.get()
    time.sleep(0.02)
    pool.put(connection)
    time.sleep(0.005)
def meet_at_a_barrier(turn):
    time.sleep(0.01 * (turn % 4))
    step.wait()
def take_a_job(_):
    jobs.get()
def work(index):
    for round in range(6):
        {job}(index + round)
pool.put("connection")
for index in range(4):
    threading.Thread(target=work, args=[index]).start()
for _ in range(24):
    time.sleep(0.005)
    jobs.put("job")
"""


def report_on(source, folder):
    (folder / "app.py").write_text(source)
    run("record", "-o", folder / "app.ww", "--", sys.executable, folder / "app.py")
    return run_json("report", folder / "app.ww")


def test_the_saving_is_that_of_the_sleep_that_the_verdict_names(tmp_path):
    """Both threads are called python3, and the faster stage's sleeps remain."""
    remedy = next(remedy for remedy in report_on(TWO_STAGES, tmp_path)["remedies"]
                  if remedy["changes"][0]["kind"] == "timer")
    assert remedy["changes"][0]["name"] == "store"
    assert remedy["elapsed_ns"] >= 15 * 20 * MS


def test_a_lock_between_python_processes_is_a_lock(tmp_path):
    [lock] = [wait for wait in report_on(PROCESS_LOCK, tmp_path)["waits"]
              if wait["resource"] and wait["resource"]["name"].startswith("multiprocessing lock")]
    assert lock["code"]["function"] == lock["holder"]["code"]["function"] == "update"


@pytest.mark.parametrize("job, takes_turns", [
    ("share_a_connection", True), ("meet_at_a_barrier", False), ("take_a_job", False)])
def test_only_threads_that_take_turns_share_a_pool(tmp_path, job, takes_turns):
    report = report_on(FOUR_THREADS.format(job=job), tmp_path)
    pools = [wait for wait in report["waits"]
             if wait["resource"] and wait["resource"]["name"] == "semaphore or pool"]
    assert [wait["code"]["function"] for wait in pools] == [job] * takes_turns
    assert ("turn_taking" in {rule["name"] for rule in report["rules"]}) == takes_turns
