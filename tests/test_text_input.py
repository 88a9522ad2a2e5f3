"""Text traces as people really save them, and as they get damaged."""
import bz2
import gzip
import lzma
import subprocess
import zlib

import pytest

from dialects import DIALECTS
from simulator import Simulation
from support import run, run_json

RECORDS = Simulation(1, steps=600).records
PLAIN_RECORDS = Simulation(1, steps=4000, names=["a b", "c"]).records
READERS = ["kernel", "report", "perf -g"]


def zstd(data):
    return subprocess.run(["zstd"], input=data, capture_output=True, check=True).stdout


def halves(compress):
    return lambda data: compress(data[:len(data) // 2]) + compress(data[len(data) // 2:])


def crlf(data):
    return data.replace(b"\n", b"\r\n")


COMPRESSORS = {"gz": gzip.compress, "xz": lambda data: lzma.compress(data, preset=0),
               "bz2": lambda data: bz2.compress(data, 1), "zst": zstd}
SAVED_AS = {
    **{f"two {name} streams": halves(compress) for name, compress in COMPRESSORS.items()},
    "padded gz": lambda data: gzip.compress(data) + bytes(512),
    "atrace -z": lambda data: b"capturing trace... done\nTRACE:\n" + zlib.compress(data),
    "crlf": crlf,
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "powershell": lambda data: crlf(data).decode().encode("utf-16"),
    "big-endian utf-16": lambda data: gzip.compress(("\ufeff" + data.decode()).encode("utf-16-be")),
    "prompt above": lambda data: b"me@host:~$ sudo cat trace\n\n" + data + b"\n\n",
}


def threads(data):
    return run_json("threads", "-", input=data)


def plain_lines(dialect):
    return DIALECTS[dialect].write(PLAIN_RECORDS).splitlines(keepends=True)


@pytest.mark.parametrize("dialect", READERS)
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_saved_trace_reads_like_the_clean_one(form, dialect):
    clean = DIALECTS[dialect].write(RECORDS).encode()
    assert threads(SAVED_AS[form](clean)) == threads(clean)


def test_systrace_of_the_time_when_it_was_a_string_literal():
    clean = "".join(plain_lines("3.0"))
    page = '<html>\n<script>\n  var linuxPerfData = "\\\n{}\\n";\n</script>\n</html>\n'
    assert threads(page.format(clean.rstrip().replace("\n", "\\n\\\n"))) == threads(clean)


def test_a_file_reads_like_a_pipe(tmp_path):
    path = tmp_path / "trace"
    path.write_text("".join(plain_lines("report")))
    assert run_json("threads", path) == threads(path.read_bytes())


@pytest.mark.parametrize("data, message", [
    (b"", "empty"),
    (gzip.compress(b""), "empty"),
    (b"Error 404 found: try again\nin 5 minutes: or not\n", "not a trace"),
    (b"<!DOCTYPE html>\n<p>Hello</p>\n", "not a trace"),
    (bytes(range(256)) * 2000, "not a trace"),
    (b"cpus=2\n", "no events"),
    (b"# tracer: nop\n#\n", "no events"),
    (b"cpus=2\ra-5 [000] 1.000000: x: y\r", "CR alone"),
    (zstd(b"cpus=2\n" * 100)[:12], "cannot decompress"),
], ids=range(9))
def test_what_is_no_trace_is_refused(data, message):
    assert message in run("threads", "-", input=data, status=1).err


@pytest.mark.parametrize("dialect", [*READERS, "systrace"])
@pytest.mark.parametrize("damage", ["this is no line of a trace\n", "half"])
def test_malformed_lines_are_counted_and_the_first_is_named(dialect, damage):
    lines = plain_lines(dialect)
    switches = [i for i, line in enumerate(lines) if "sched_switch" in line]
    first, second = switches[-200], switches[-20]  # some chunks into the file
    for index in second, first:
        lines.insert(index, lines[index].split("==>")[0] + "\n" if damage == "half" else damage)
    result = threads("".join(lines))
    assert result["quality"]["malformed"] == 2
    assert f"line {first + 1}" in result["quality"]["warnings"][0]
    assert result["threads"] == threads("".join(plain_lines(dialect)))["threads"]
    run("threads", "--strict", "-", input="".join(lines), status=1)


@pytest.mark.parametrize("dialect", READERS)
def test_a_cut_off_file_gives_what_it_holds(dialect):
    lines = plain_lines(dialect)[:500]
    last = max(i for i, line in enumerate(lines) if "sched_switch" in line)
    whole = "".join(lines[:last])
    for kept in range(20, len(lines[last]) - 1, 9):
        result = threads(whole + lines[last][:kept])
        assert "cut off" in result["quality"]["warnings"][0]
        assert result["quality"]["malformed"] == 0
        assert len(result["threads"]) == len(threads(whole)["threads"])
    assert threads(whole + lines[last].split("==>")[0])["quality"]["truncated"]
    assert not threads(whole + lines[last].rstrip())["quality"]["truncated"]


@pytest.mark.parametrize("name", COMPRESSORS)
def test_cut_off_compressed_data_gives_what_it_holds(name):
    packed = COMPRESSORS[name]("".join(plain_lines("kernel")).encode())
    result = threads(packed[:len(packed) * 3 // 4])
    assert result["quality"]["truncated"] and result["threads"]


def test_a_wrong_gzip_checksum_is_noticed():
    packed = bytearray(gzip.compress(DIALECTS["kernel"].write(RECORDS).encode()))
    packed[-6] ^= 1
    assert "damaged" in run("threads", "-", input=bytes(packed)).err


@pytest.mark.parametrize("dialect", READERS)
def test_the_line_limit(dialect):
    lines = plain_lines(dialect)[:99]
    run("threads", "-", input="".join(lines) + "#" * 2**20 + "\n")
    for length in 2**20 + 1, 2**23:
        error = run("threads", "-", input="".join(lines) + "#" * length + "\nx\n", status=1).err
        assert "line 100 " in error and "1 MiB" in error


@pytest.mark.parametrize("prefix", ["[001]308219691856548", "[001] d..2.308219691856548",
                                    "[001] d..2.      1234567"])
def test_a_clock_that_counts_ticks_gives_counts_but_no_times(prefix):
    text = f"cpus=2\n  <idle>-0  {prefix}: sched_switch: swapper/1:0 [120] R ==> a:5 [120]\n"
    assert run_json("info", "-", input=text)["events"] == {"sched_switch": 1}
    assert "ticks" in run("threads", "-", input=text, status=1).err


def test_every_event_is_counted_by_name():
    payloads = ["sys_read(fd: 3, buf: 1)", "sys_read -> 0x1", "schedule <-do_nanosleep",
                "0: B|1|draw", "bprint: two\nlines", "<stack trace>\n => schedule",
                "sched_stat_runtime: comm=two\nlines pid=5 runtime=1 [ns]"]
    info = run_json("info", "-", input="".join(
        f"a-5 [000] .... 1.00000{i}: {payload}\n" for i, payload in enumerate(payloads)))
    assert info["events"] == dict.fromkeys(["sys_enter_read", "sys_exit_read", "function", "0",
                                            "bprint", "kernel_stack", "sched_stat_runtime"], 1)
    assert info["duration_ns"] == 6000 and info["quality"]["malformed"] == 0


def test_after_an_overrun_nothing_is_known_until_every_cpu_has_data():
    result = threads("""# entries-in-buffer/entries-written: 3/53   #P:2
a-5 [000] 1.000000: sched_switch: a:5 [120] S ==> swapper/0:0 [120]
b-6 [001] 4.000000: sched_switch: b:6 [120] S ==> swapper/1:0 [120]
<idle>-0 [000] 5.000000: sched_switch: swapper/0:0 [120] R ==> a:5 [120]
""")
    sleeper = next(thread for thread in result["threads"] if thread["tid"] == 5)
    assert result["quality"]["lost_events"] == 50
    assert sleeper["unknown_ns"] >= 3 * 10**9 and sleeper["sleep_ns"] <= 10**9
