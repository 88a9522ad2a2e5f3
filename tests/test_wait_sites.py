"""What a wait was for, from other tools' stacks and from a recording's own records."""
import pytest

from record_support import MS, causes
from site_support import rows
from test_recording_format import (END, HEADER, SESSION, SLEEPING, TIMER, chunk, event, record,
                                   switch)


def perf_script(state, kernel, user):
    """`app` runs for 1 ms, and then waits for 50 ms under these functions, innermost first."""
    def header(name, tid, ms):
        return f"{name} {tid} [000] 1.{ms:03}000: sched:"

    def change(ms, prev, prev_tid, prev_state, following, tid):
        return (f"{header(prev, prev_tid, ms)}sched_switch: prev_comm={prev} prev_pid={prev_tid} "
                f"prev_prio=120 prev_state={prev_state} ==> next_comm={following} next_pid={tid} "
                "next_prio=120\n")

    frames = [f"\tffffffff81000000 {name}+0x1 ([kernel.kallsyms])\n"
              for name in ["__schedule", *kernel]] + [f"\t4000 {name}+0x1 (/bin/app)\n"
                                                      for name in user]
    return "\n".join([
        change(0, "swapper", 0, "R", "app", 7),
        change(1, "app", 7, state, "swapper", 0) + "".join(frames),
        f"{header('swapper', 0, 51)}sched_waking: comm=app pid=7 prio=120 target_cpu=000\n",
        change(52, "swapper", 0, "R", "app", 7), change(53, "app", 7, "X", "swapper", 0), ""])


@pytest.mark.parametrize("state, kernel, user, cause, resource", [
    ("D", ["schedule_timeout", "balance_dirty_pages", "vfs_write"], [], "limit", "dirty pages"),
    ("D", ["schedule_timeout", "__mem_cgroup_handle_over_high", "vfs_read"], [], "limit", ""),
    ("T", [], [], "stopped", ""),
    ("S", ["do_freezer_trap", "get_signal"], [], "stopped", ""),
    ("S", ["get_signal"], [], "stopped", ""),
    ("D", ["io_schedule", "do_exit", "get_signal"], [], "disk", ""),
    ("D", ["io_schedule", "do_swap_page", "handle_mm_fault"], [], "disk", "swap"),
    ("S", ["do_nanosleep"], ["main"], "timer", ""),
    ("S", ["futex_wait"], ["__lll_lock_wait", "pthread_mutex_lock", "main"], "lock", "mutex"),
    ("S", ["futex_wait"], ["pthread_mutex_lock", "take_gil", "main"], "lock", "GIL"),
    ("S", ["futex_wait"], ["pthread_cond_wait", "ObjectMonitor::EnterI"], "lock", "Java monitor"),
    ("S", ["ep_poll"], ["WaitLatch", "ProcSleep", "XactLockTableWait"], "lock", "row lock"),
    ("S", ["futex_wait"], ["<std::sync::Mutex>::lock_contended", "main"], "lock", "mutex"),
    ("S", ["futex_wait"], ["MDL_context::acquire_lock"], "lock", "metadata lock"),
    ("S", ["do_nanosleep"], ["usleep", "sqlite3_step", "main"], "lock", "SQLite database lock"),
])
def test_a_stack_says_what_was_waited_for(tmp_path, state, kernel, user, cause, resource):
    path = tmp_path / "perf.txt"
    path.write_text(perf_script(state, kernel, user))
    assert sum(ns for (kind, _), ns in causes(path, "--focus", "app").items()
               if kind == cause) == 50 * MS
    assert [row["resource_name"] for row in rows(path) if int(row["duration_ns"]) == 50 * MS] == [
        resource]


@pytest.mark.parametrize("kernel, user", [(["do_nanosleep"], []), ([], ["clock_nanosleep", "nap"])])
def test_a_sleep_needs_no_wakeup_to_be_a_sleep(tmp_path, kernel, user):
    lines = perf_script("S", kernel, user).splitlines(keepends=True)
    path = tmp_path / "perf.txt"
    path.write_text("".join(line for line in lines if "sched_waking" not in line))
    assert causes(path, "--focus", "app")["timer", "app"] == 51 * MS


def test_a_condition_variable_is_no_lock(tmp_path):
    path = tmp_path / "perf.txt"
    path.write_text(perf_script("S", ["futex_wait"], ["pthread_cond_wait", "main"]))
    assert "lock" not in {kind for kind, _ in causes(path, "--focus", "app")}


FILE, SYNC = 1, 7


@pytest.mark.parametrize("kind, site, name", [
    (FILE, 1, "/db/wal"), (99, 1, ""), (FILE, 2, "")], ids=["known", "later kind", "undefined"])
def test_a_site_written_from_the_description(tmp_path, kind, site, name):
    path = tmp_path / "a.ww"
    path.write_bytes(HEADER + SESSION + chunk(
        record(1, b"/db/wal"), record(1, b"fsync"), record(16, kind, 1), record(17, SYNC, 2, 1),
        switch(0, 0, 7), switch(1, 7, 0, site), switch(8, 0, 7), event(32, 1, -1)) + END)
    assert [row["resource_name"] for row in rows(path, "--strict") if row["state"] == "sleep"] == [
        name]


def test_earlier_waits_fill_in_the_time_before_a_thread_joined(tmp_path):
    def earlier(step_ms, *ms_ago):
        return event(61, step_ms, 7, SLEEPING, 1, TIMER, *(ms * MS for ms in ms_ago))

    path = tmp_path / "a.ww"
    path.write_bytes(HEADER + SESSION + chunk(
        event(32, 100, -1), earlier(100, 90, 70, 69, 60), earlier(0, 50, 10, 8, 0),
        switch(0, 0, 7)) + END)
    assert [(row["state"], int(row["duration_ns"]) // MS) for row in rows(path)] == [
        ("sleep", 20), ("runnable", 1), ("running", 9), ("unknown", 10), ("sleep", 40),
        ("runnable", 2), ("running", 8)]
