"""Our own file: released recordings keep opening, and files written from docs/recording-format.md
alone mean what it says."""
import struct
import zlib

import pytest

from record_support import MS, causes, folded, threads, weight
from support import DATA, run, run_json, truth

RELEASED = DATA / "recordings" / "version-1"
HEADER = b"\x89WHYWAIT" + struct.pack("<I", 1)
SLEEPING, TIMER = 3, 3


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def signed(value):
    return 2 * value if value >= 0 else -2 * value - 1


def record(kind, *fields):
    body = fields[0] if fields and isinstance(fields[0], bytes) else b"".join(map(number, fields))
    return number(kind) + number(len(body)) + body


def chunk(*records):
    """Its Zstandard frame is one raw block."""
    data = b"".join(records)
    packed = (b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(data))
              + struct.pack("<I", len(data) << 3 | 1)[:3] + data)
    head = b"WWck" + struct.pack("<III", len(packed), len(data), zlib.crc32(packed))
    return head + struct.pack("<I", zlib.crc32(head)) + packed


def event(kind, step_ms, tid, *fields, context=1, stack=0):
    return record(kind, signed(step_ms * MS), signed(0), signed(tid), context, stack, *fields)


def switch(step_ms, prev, next, *more, stack=0):
    return event(33, step_ms, prev, SLEEPING if prev else 1, 1, signed(prev), signed(next),
                 signed(120), signed(120), *more, stack=stack)


def nap(start_ms, *between, later_fields=()):
    """Thread 7 runs for 1 ms, sleeps in nap() for 8 ms, and waits for its CPU for 1 ms."""
    return chunk(record(1, b"napper"), record(1, b"main"), record(1, b"nap"),
                 record(2, 1, 2), record(2, 1, 3), event(42, start_ms, 7, signed(7), 1, 0, 1),
                 switch(0, 0, 7), switch(1, 7, 0, *later_fields, stack=2), *between,
                 event(35, 8, 0, signed(7), signed(0), signed(120), TIMER, context=3),
                 event(32, 1, -1))


SESSION = chunk(record(1, b"far-away"), record(3, 0, 1, signed(7), signed(0), 1))
END = chunk(record(8))


def times(recording):
    [row] = run_json("threads", "-", input=recording)["threads"]
    return tuple(row[f"{state}_ns"] // MS for state in ("running", "sleep", "runnable", "unknown"))


def quality(recording):
    return run_json("info", "-", input=recording)["quality"]


def test_a_file_written_from_the_description(tmp_path):
    path = tmp_path / "nap.ww"
    path.write_bytes(HEADER + SESSION + nap(0) + nap(10) + END)
    assert times(path.read_bytes()) == (2, 16, 2, 0)
    assert run_json("info", path, "--strict")["host"] == "far-away"
    assert weight(folded(path, "--state", "sleep"), "napper", "main", "nap") == 16 * MS
    assert causes(path)["timer", "napper"] == 16 * MS


def test_what_a_later_release_adds_is_skipped_and_its_time_still_counts():
    later = nap(0, record(31, b"anything"), event(9000, 5, 7, 1, 2, 3), later_fields=(4, 5))
    recording = HEADER + SESSION + later + END
    assert times(recording) == (1, 13, 1, 0)
    assert run("info", "-", "--strict", input=recording).err == ""


def test_a_later_version_is_refused():
    recording = HEADER[:8] + struct.pack("<I", 2) + SESSION
    assert "newer whywait" in run("info", "-", input=recording, status=1).err


@pytest.mark.parametrize("offset", [0, 5, 13, 40])
def test_a_damaged_chunk_costs_only_its_own_time(offset):
    middle = bytearray(nap(10))
    middle[offset] ^= 0x10
    recording = HEADER + SESSION + nap(0) + middle + nap(20) + END
    running, asleep, _, unknown = times(recording)
    assert (running, asleep) == (2, 16) and unknown >= 10
    assert f"damaged chunk at byte {len(HEADER + SESSION + nap(0))}" in run(
        "info", "-", "--strict", input=recording, status=1).err


@pytest.mark.parametrize("bad", [event(33, 0, 2**30), event(33, 0, 7, stack=3), event(50, 0, 7),
                                 event(42, 0, 7, 0, 99), record(2, 9), record(33, b"\xff" * 11)],
                         ids=["tid", "stack", "source", "string", "caller", "number"])
def test_a_malformed_record_is_counted_and_skipped(bad):
    recording = HEADER + SESSION + nap(0, bad) + END
    assert quality(recording)["malformed"] == 1 and times(recording) == (1, 8, 1, 0)


@pytest.mark.parametrize("cut", [0, 1, 19, 30])
def test_a_file_that_is_cut_off_opens_up_to_there(cut):
    recording = HEADER + SESSION + nap(0) + nap(10)[:cut]
    assert quality(recording)["truncated"] and times(recording) == (1, 8, 1, 0)


@pytest.mark.parametrize("size", [8, 12, 20])
def test_a_file_with_no_whole_chunk_is_an_error(size):
    assert "recording" in run("info", "-", input=(HEADER + SESSION)[:size], status=1).err


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.ww")), ids=lambda path: path.name)
def test_every_released_recording_opens_whole(path):
    assert run("flame", "--folded", "--strict", path).err == ""


def test_version_1_still_says_what_was_measured():
    path = RELEASED / "lock-behind-disk.ww"
    measured = truth(path.name, RELEASED)
    info = run_json("info", path)
    assert (info["host"], info["command"]) == ("lab", "lock-behind-disk /dev/vda 30 3 1")
    assert info["io"]["read_bytes"] == 4096 * measured["holder.reads"]
    [holder] = [row for row in threads(path) if row["name"] == "holder"]
    assert (holder["tid"], holder["pid"]) == (measured["holder.tid"], measured["run.pid"])
    on_disk = causes(path)["disk", "vda (254:0)"]
    assert 30 * 20 * MS < on_disk <= holder["iowait_ns"] < measured["holder.read_wait"]
    stacks = folded(path, "--state", "iowait")
    assert weight(stacks, "holder", "pread", "blkdev_read_iter") == holder["iowait_ns"]


@pytest.mark.parametrize("arguments, complaint", [
    (["record"], "say what to record"),
    (["record", "-a", "-p", "1"], "only one"),
    (["record", "-d", "soon", "true"], "-d takes a time"),
    (["record", "-d"], "-d"),
    (["record", "--unwind", "lbr", "true"], "fp, dwarf or none"),
    (["record", "--summary", "--unwind", "dwarf", "true"], "--unwind fp"),
    (["record", "--last", "1s", "-o", "-", "true"], "needs a file"),
    (["run", "--summary", "true"], "whywait flame"),
    (["run", "--what-if", "disk", "true"], "CAUSE=FACTOR"),
])
def test_wrong_usage_is_refused_before_anything_runs(arguments, complaint):
    assert complaint in run(*arguments, status=2).err
