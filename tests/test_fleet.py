"""The ClickHouse schema and queries, on two real servers as two shards."""
import socket
import subprocess
import time
from contextlib import ExitStack

import pytest

from sketch import Sketch
from support import DATA, ROOT, run

pytestmark = pytest.mark.system

SQL = ROOT / "contrib" / "clickhouse"
SHARD = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"
CONFIG = """<yandex>
  <listen_host>127.0.0.1</listen_host> <tcp_port>{port}</tcp_port>
  <path>{folder}/</path> <timezone>UTC</timezone> <mark_cache_size>5368709120</mark_cache_size>
  <logger><level>warning</level><console>1</console></logger>
  <remote_servers><fleet>{shards}</fleet></remote_servers>
  <profiles><default/></profiles> <quotas><default/></quotas>
  <users><default>
    <password/> <networks><ip>127.0.0.1</ip></networks>
    <profile>default</profile> <quota>default</quota>
  </default></users>
</yandex>"""


def client(port, *arguments, input=b""):
    return subprocess.run(["clickhouse-client", "--host=127.0.0.1", f"--port={port}", *arguments],
                          input=input, capture_output=True, timeout=60)


def query(port, sql):
    done = client(port, "--multiquery", input=sql.encode())
    assert done.returncode == 0, done.stderr
    return [tuple(line.split("\t")) for line in done.stdout.decode().splitlines()]


def start_server(stack, folder, port, ports):
    config = folder / "config.xml"
    config.write_text(CONFIG.format(port=port, folder=folder,
                                    shards="".join(map(SHARD.format, ports))))
    log = stack.enter_context(open(folder / "log", "w"))
    server = stack.enter_context(subprocess.Popen(
        ["/usr/sbin/clickhouse-server", f"--config-file={config}"], cwd=folder, stdout=log,
        stderr=log))
    stack.callback(server.kill)
    deadline = time.monotonic() + 60
    while client(port, "--query=SELECT 1").returncode != 0:
        assert server.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
        time.sleep(0.1)


@pytest.fixture(scope="module")
def ports(tmp_path_factory):
    any_port = ("127.0.0.1", 0)
    with socket.create_server(any_port) as one, socket.create_server(any_port) as two:
        ports = [one.getsockname()[1], two.getsockname()[1]]
    with ExitStack() as stack:
        for port in ports:
            start_server(stack, tmp_path_factory.mktemp("shard"), port, ports)
            query(port, (SQL / "schema.sql").read_text())
        yield ports


def load(port, trace, *options, **source):
    rows = run("export", trace, "--format", "csv", *options, **source).stdout
    done = client(port, "--insert_distributed_sync=1",
                  "--query=INSERT INTO whywait.intervals FORMAT CSVWithNames", input=rows)
    assert done.returncode == 0, done.stderr
    return rows.count(b"\n") - 1


def host_trace(neighbour, stolen, disk):
    """A vCPU runs for 1 s, of which it then loses `stolen` ms; a backup waits `disk` ms."""
    sketch = Sketch().run(0, 0, "CPU 0/KVM").run(0, 1, "backup").run(10, 1, None, "D")
    sketch.disk_wakes(10 + disk, 1, "backup").run(10 + disk, 1, "backup")
    sketch.run(500, 0, neighbour).run(500 + stolen, 0, "CPU 0/KVM", "S")
    return str(sketch.end(1000))


@pytest.fixture(scope="module")
def fleet(ports):
    for host, minute, *planted in [("ash", 0, "gzip", 100, 40), ("birch", 0, '=it\'s,"x"', 250, 2),
                                   ("cedar", 1, "gzip", 300, 300), ("elm", 7, "cron", 5, 1)]:
        load(ports[0], "-", "--host", host, "--start-time", f"2025-03-01T12:0{minute}:30Z",
             input=host_trace(*planted))
    return ports


@pytest.mark.parametrize("name, answer", [
    ("waiting-hosts", [("cedar", "0.3", "30"), ("birch", "0.25", "25"), ("ash", "0.1", "10"),
                       ("elm", "0.005", "0.5")]),
    ("noisy-neighbours", [("gzip", "0.4", "2"), ("\\'=it\\'s,\"x\"", "0.25", "1"),
                          ("cron", "0.005", "1")]),
    ("cause-over-time", [("2025-03-01 12:00:00", "0.042", "2"), ("2025-03-01 12:01:00", "0.3", "1"),
                         ("2025-03-01 12:07:00", "0.001", "1")]),
])
def test_either_server_answers_for_the_whole_fleet(fleet, name, answer):
    for port in fleet:
        assert query(port, (SQL / f"{name}.sql").read_text()) == answer


def test_each_host_lies_on_one_shard(fleet):
    first, second = (set(query(port, "SELECT DISTINCT host FROM whywait.intervals_local"))
                     for port in fleet)
    assert first and second and not first & second


def test_a_real_trace_with_no_wall_clock_loads_whole(fleet):
    rows = load(fleet[1], DATA / "process" / "lock-behind-disk.txt.zst", "--host", "oak")
    count = "SELECT count() FROM whywait.intervals WHERE host = 'oak'"
    assert rows > 100 and query(fleet[0], count) == [(str(rows),)]


def test_root_causes_are_added_to_a_fleet_that_has_rows(fleet):
    count = "SELECT count() FROM whywait.intervals"
    before = query(fleet[0], count)
    for port in fleet:
        query(port, (SQL / "add-root-causes.sql").read_text())
    assert query(fleet[0], count) == before
    load(fleet[0], DATA / "vm" / "disk-timer.dat", "--host", "yew", "--root-cause")
    device, waited_s, hosts = query(fleet[1], (SQL / "slow-devices.sql").read_text())[0]
    assert (device, hosts) == ("virtio_blk", "1")
    assert float(waited_s) == pytest.approx(5.05, rel=0.05)  # the guest's own time in its reads
