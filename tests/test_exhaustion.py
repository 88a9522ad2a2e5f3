"""When memory or connections run out."""
import contextlib
import os
import resource
import socket
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

from sketch import Sketch
from support import DATA, run
from timeline_page import serving

pytestmark = pytest.mark.system  # the sanitizers need all of the address space
MB = 1 << 20


@pytest.fixture(scope="module")
def long_trace(tmp_path_factory):
    """Its threads alone need some hundreds of megabytes."""
    sketch = Sketch()
    for number in range(300_000):
        sketch.run(number, 0, f"t{number}", "S")
    path = tmp_path_factory.mktemp("traces") / "long.txt"
    path.write_text(str(sketch))
    return path


def check_advice(done, folder):
    assert "whywait: out of memory: this needed more than" in done.err
    assert all(word in done.err for word in ("MiB", "--from", "--to", "view"))
    assert not os.listdir(folder)


@pytest.mark.parametrize("limit, size", [(resource.RLIMIT_AS, 150), (resource.RLIMIT_AS, 200),
                                         (resource.RLIMIT_DATA, 4), (resource.RLIMIT_DATA, 70)])
def test_a_failed_allocation_gives_advice_and_leaves_no_file(long_trace, tmp_path, limit, size):
    done = run("timeline", long_trace, "-o", tmp_path / "page.html", status=1,
               env={**os.environ, "TMPDIR": str(tmp_path)},
               preexec_fn=lambda: resource.setrlimit(limit, (size * MB, size * MB)))
    check_advice(done, tmp_path)


@pytest.fixture
def small_cgroup():
    """Below this process's own, and without swap."""
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    old = [path for _, controllers, path in lines if controllers == "memory"]
    parent = f"/sys/fs/cgroup/memory{old[0]}" if old else f"/sys/fs/cgroup{lines[-1][2]}"
    cgroup = Path(parent, f"whywait-test-{os.getpid()}")
    try:
        cgroup.mkdir()
        (cgroup / ("memory.limit_in_bytes" if old else "memory.max")).write_text(str(100 * MB))
        if not old:
            (cgroup / "memory.swap.max").write_text("0")
        elif len(Path("/proc/swaps").read_text().splitlines()) > 1:
            pytest.skip("there is swap")
    except OSError as error:
        pytest.skip(f"cannot make a cgroup with a memory limit: {error}")
    else:
        yield cgroup
    finally:
        with contextlib.suppress(OSError):
            cgroup.rmdir()


def test_so_does_a_containers_limit(long_trace, tmp_path, small_cgroup):
    done = run("timeline", long_trace, "-o", tmp_path / "page.html", status=1,
               preexec_fn=lambda: (small_cgroup / "cgroup.procs").write_text("0"))
    check_advice(done, tmp_path)


@pytest.mark.parametrize("count", [64, 600])
def test_view_answers_beside_idle_connections(count):
    with serving(DATA / "process" / "pipeline.txt.zst") as url, contextlib.ExitStack() as idle:
        for _ in range(count):
            idle.enter_context(socket.create_connection(
                ("127.0.0.1", urllib.parse.urlsplit(url).port), timeout=20))
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert direct.open(url, timeout=20).status == 200
