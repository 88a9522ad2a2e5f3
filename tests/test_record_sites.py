"""The recorder names what was waited on. The programs themselves say what the names must be."""
import gzip
import json
import os
import socket
import subprocess
import sys
from collections import Counter

import pytest

from record_support import MS, causes, folded, started, wait_until, weight
from site_support import check_locks, check_wait_sites, parts, rows, waits
from support import ROOT, WHYWAIT, needs_root, run, run_json

sys.path.insert(0, str(ROOT / "lab" / "accuracy"))
import programs  # noqa: E402

pytestmark = [pytest.mark.system, needs_root]
WAIT_SITES = ROOT / "lab" / "recorder" / "wait_sites.py"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secret")
    subprocess.run(["gcc", "-O1", "-g", "-pthread", "-o", folder / "locks",
                    ROOT / "lab" / "recorder" / "src" / "locks.c"], check=True)
    script = f"./locks; {sys.executable} {WAIT_SITES} 0.03; exit"
    result = run("record", "-o", folder / "sites.ww", "--", "sh", "-c", script, cwd=folder)
    return folder / "sites.ww", json.loads(result.out)


def test_files_sockets_and_file_locks_are_named(recorded):
    check_wait_sites(*recorded)


def test_a_mutex_is_named_with_the_code_on_both_sides(recorded):
    check_locks(recorded[0])


def test_a_signal_s_stop_is_no_sleep(recorded):
    [stop] = parts(recorded[0], "stopped", "--focus", "waiter")
    assert stop["call"] == "signal" and stop["ns"] > 30 * MS


def test_a_hostile_name_stays_text(recorded):
    path, _ = recorded
    assert any("/<b>" in row["resource_name"] for row in rows(path))
    for command in (["report"], ["flame", "--folded", "--critical"], ["flame", "-o", "-"]):
        output = run(*command, path).out
        assert "\x1b" not in output and (command[-1] != "-" or "<b>" not in output)


def everything_shown(path, *options):
    return "".join([json.dumps(run_json(command, path, *options)) for command in ("report", "info")]
                   + [str(rows(path, *options)), run("flame", "--folded", path, *options).out])


def test_private_output_has_no_paths_addresses_or_arguments(recorded):
    path, _ = recorded
    secrets = [f"{path.parent}/flock", "first.fifo", "127.0.0.1", "wait_sites.py 0.03", "mutex 0x"]
    plain, private = everything_shown(path), everything_shown(path, "--private")
    assert [secret for secret in secrets if secret in plain] == secrets
    assert [secret for secret in secrets if secret in private] == []
    assert len(waits(path, "--private")) >= len(waits(path)) - 2  # children now share a name
    assert causes(path, "--private").total() == causes(path).total()


def unpacked(path):
    data, at, records = path.read_bytes(), 12, b""
    while at < len(data):
        size = int.from_bytes(data[at + 4:at + 8], "little")
        records += subprocess.run(["zstd", "-dc"], input=data[at + 20:at + 20 + size], check=True,
                                  capture_output=True).stdout
        at += 20 + size
    return records


@pytest.mark.parametrize("options", [[], ["--private", "--last", "5s", "--max-stacks", "1"]])
def test_what_a_recording_holds(tmp_path, options):
    script = "mkfifo secret-path; (sleep 0.5; echo $TOKEN >secret-path) & cat secret-path"
    run("record", *options, "-o", tmp_path / "a.ww", "--", "sh", "-c", script, "secret-argument",
        cwd=tmp_path, env=os.environ | {"TOKEN": "secret-data"})
    records = unpacked(tmp_path / "a.ww")
    held = [word in records for word in (b"secret-path", b"secret-argument", b"secret-data")]
    assert held == [not options, not options, False]
    assert any(row["resource_kind"] == "file" for row in rows(tmp_path / "a.ww"))


def test_a_long_command_line_is_cut(tmp_path):
    run("record", "-o", tmp_path / "a.ww", "--", "sh", "-c", "sleep 0.05 " + "0 " * 5000)
    [part] = parts(tmp_path / "a.ww", "timer")
    assert part["command"] == ("sleep 0.05 " + "0 " * 5000)[:2048] + "..."


def test_a_wait_that_began_before_the_recording_is_named(tmp_path):
    os.mkfifo(tmp_path / "old.fifo")
    fifo = os.open(tmp_path / "old.fifo", os.O_RDWR)
    with started("cat", stdin=fifo) as reader:
        wait_until(lambda: "pipe_read" in open(f"/proc/{reader.pid}/wchan").read())
        run("record", "-p", reader.pid, "-d", "0.1", "-o", tmp_path / "a.ww")
    os.close(fifo)
    assert [row["resource_name"] for row in rows(tmp_path / "a.ww") if row["name"] == "cat"] == [
        str(tmp_path / "old.fifo")]


HOLDER = """
import fcntl, os, sys, time
lock = open(sys.argv[1], "w")
fcntl.flock(lock, fcntl.LOCK_EX)
print(flush=True)
while not any("->" in line and f":{os.fstat(lock.fileno()).st_ino} " in line
              for line in open("/proc/locks")):
    time.sleep(0.02)
time.sleep(0.3)
lock.close()
"""


def test_a_holder_is_explained_from_before_it_joined(tmp_path):
    with started(sys.executable, "-c", HOLDER, tmp_path / "lock", stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        run("record", "-o", tmp_path / "a.ww", "--", "flock", tmp_path / "lock", "true")
    [sleep] = [part for part in parts(tmp_path / "a.ww", "timer") if part["pid"] == holder.pid]
    assert sleep["max_ns"] == pytest.approx(300 * MS, abs=30 * MS)


def test_a_script_that_polls_with_sleep_commands_waits_for_its_job(tmp_path):
    script = "(sleep 1; touch done) & until [ -e done ]; do sleep 0.08; done"
    run("record", "-o", tmp_path / "a.ww", "--", "sh", "-c", script, cwd=tmp_path)
    slept = Counter()
    for part in parts(tmp_path / "a.ww", "timer"):
        slept[part["command"]] += part["ns"]
    states = [row["state"] for row in rows(tmp_path / "a.ww") if row["name"] == "sleep"]
    if states.count("sleep") < 12:
        pytest.skip("the machine is too busy to poll often enough")
    assert slept["sleep 1"] > slept["sleep 0.08"]


FORKING_SERVER = """
import os, socket, sys, time
server = socket.socket(socket.AF_UNIX)
server.bind(sys.argv[1])
server.listen()
print(flush=True)
client, _ = server.accept()
if not os.fork():
    time.sleep(0.2)
    client.send(b"x")
    os._exit(0)
os.wait()
"""


def test_a_process_that_a_server_forks_to_answer_is_recorded_from_its_start(tmp_path):
    client = "import socket; s = socket.socket(socket.AF_UNIX); s.connect('s'); s.recv(1)"
    with started(sys.executable, "-c", FORKING_SERVER, "s", stdout=subprocess.PIPE,
                 cwd=tmp_path) as server:
        server.stdout.readline()
        run("record", "-o", tmp_path / "a.ww", "--", sys.executable, "-c", client, cwd=tmp_path)
    [sleep] = [cause for cause in run_json("report", tmp_path / "a.ww")["causes"]
               if cause["kind"] == "timer"]
    assert sleep["ns"] > 100 * MS and sleep["function"]  # a latecomer's waits have no stacks


WORKERS = """
import fcntl, os, socket, time
for _ in range(3):
    if not os.fork():
        server, lock = socket.socket(fileno=0), open("session", "w")
        client, _ = server.accept()
        while client.recv(1):
            fcntl.flock(lock, fcntl.LOCK_EX)
            time.sleep(0.05)
            client.send(b"x")
            fcntl.flock(lock, fcntl.LOCK_UN)
        os._exit(0)
for _ in range(3):
    os.wait()
"""
CLIENT = """
import select, socket
sockets = [socket.socket(socket.AF_UNIX) for _ in range(3)]
for each in sockets:
    each.connect("s")
    each.send(b"x")
for _ in range(12):
    ready = select.select(sockets, [], [])[0][0]
    ready.send(ready.recv(1))
"""


def test_a_client_with_many_connections_waits_for_the_servers_lock(tmp_path):
    with socket.create_server(str(tmp_path / "s"), family=socket.AF_UNIX) as listener, started(
            sys.executable, "-c", WORKERS, stdin=listener, cwd=tmp_path):
        run("record", "-o", tmp_path / "a.ww", "--", sys.executable, "-c", CLIENT, cwd=tmp_path)
    assert waits(tmp_path / "a.ww")["lock", str(tmp_path / "session")]["ns"] > 100 * MS


# These mostly sleep, so a busy machine does not change their answers. `make accuracy` runs all.
# The savings were measured on an idle one. A wait that is gone takes its wait for a CPU with it.
@pytest.mark.parametrize("name, saved", [("tcp-late", 1.50), ("pipe-full", 2.01), ("nagle", 2.14)])
def test_the_verdict_on_a_real_program(name, saved, tmp_path):
    case = programs.workload(name)
    found = programs.answer(WHYWAIT, case, tmp_path)
    assert not case.missing_from(found.verdict), found.verdict
    queued = sum(part["ns"] for part in parts(tmp_path / f"{name}.ww", "runqueue")) / 1e9
    assert -found.elapsed / 10 <= found.saving - saved <= found.elapsed / 10 + queued


def test_the_flame_graph_tops_a_wait_with_its_resource(recorded):
    path, expected = recorded
    stacks = folded(path, "--off")
    assert weight(stacks, "read_cache", "[lock: cache_lock]") > 50 * MS
    assert weight(stacks, "read_cache", "[lock: mutex]") > 50 * MS
    assert weight(stacks, f"[socket: {expected['recv']['name']}]") > 30 * MS


def test_diff_names_the_resource_and_the_function_that_changed(tmp_path):
    script = ("import os, time\nos.mkfifo('jobs')\ndef produce(): time.sleep(%s)\n"
              "if not os.fork(): out = open('jobs', 'w'); produce(); os._exit(0)\n"
              "open('jobs').read(); time.sleep(0.1)")
    for name, seconds in ("before", 0.5), ("after", 0):
        (tmp_path / name).mkdir()
        run("record", "-o", tmp_path / f"{name}.ww", "--", sys.executable, "-c", script % seconds,
            cwd=tmp_path / name)
    places = run_json("diff", tmp_path / "before.ww", tmp_path / "after.ww")["places"]
    saved = {(place["kind"], os.path.basename(place["name"])): -place["change_ns"]
             for place in places}
    assert saved["pipe", "jobs"] > 300 * MS and saved["function", "produce"] > 300 * MS


@pytest.mark.parametrize("options, shown", [([], True), (["--private"], False)])
def test_the_exports_name_resources_unless_they_are_private(recorded, tmp_path, options, shown):
    for name, unpack in ("perfetto", bytes), ("pprof", gzip.decompress):
        run("export", "--format", name, recorded[0], "--focus", "waiter", "-o", tmp_path / name,
            *options)
        assert (b"first.fifo" in unpack((tmp_path / name).read_bytes())) == shown, name


TIMEOUTS = """
import select, socket
listener = socket.create_server(("127.0.0.1", 0))
connection, pair = socket.create_connection(listener.getsockname()), socket.socketpair()
accepted = listener.accept()
for each, seconds in (connection, 0.05), (listener, 0.1), (pair[0], 0.1):
    select.select([each], [], [], seconds)
"""


@pytest.mark.parametrize("options", [[], ["--private"]])
def test_only_a_connections_timeout_is_a_wait_for_the_network(tmp_path, options):
    run("record", *options, "-o", tmp_path / "a.ww", "--", sys.executable, "-c", TIMEOUTS)
    kinds = [row["root_cause_kind"] for row in rows(tmp_path / "a.ww")
             if row["resource_kind"] == "socket" and row["state"] == "sleep"]
    assert kinds.count("network") <= 1 and kinds[0] in ("network", "unknown") and len(kinds) == 3


EVENT_LOOP = """
import os, select, threading, time
ends, loops = {}, {}
for name in "abc":
    os.mkfifo(name)
    ends[name], loops[name] = os.open(name, os.O_RDWR), select.epoll()
    loops[name].register(ends[name], select.EPOLLIN)
threading.Thread(target=lambda: [(time.sleep(0.05), os.write(ends[name], b"x"))
                                 for name in "abacb"]).start()
for name in "abacb":
    if name != "c":
        loops[name].poll()
    os.read(ends[name], 1)
"""


def test_each_wait_of_an_event_loop_has_its_own_file(tmp_path):
    run("record", "-o", "a.ww", "--", sys.executable, "-c", EVENT_LOOP, cwd=tmp_path)
    found = [row["resource_name"] for row in rows(tmp_path / "a.ww")
             if row["resource_name"].startswith(str(tmp_path)) and row["state"] == "sleep"]
    assert found == [str(tmp_path / name) for name in "abacb"]
