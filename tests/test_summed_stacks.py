"""Folded stacks, and the text of bcc and bpftrace."""
import pytest

from binary_support import folded, info
from support import DATA, run, run_json

FAULTS = DATA / "faults"
PLAIN = "app;main;nap 500\napp;main;work 100\n"
WEIGHTS = {"app;main;nap": 500, "app;main;work": 100}
BCC = """Tracing off-CPU time (us) of all threads by user + kernel stack for 5 secs.

    b'finish_task_switch'
    b'schedule'
    b'entry_SYSCALL_64_after_hwframe'
    --
    b'nap(int)'
    b'main'
    -                my app (10)
        500

    b'schedule'
failed to get syms
    -                kworker/0:1 (7)
        20

"""
BPFTRACE = """Attaching 2 probes...
^C

@ns[
    nap+4
    main+20
,
    schedule+1
    entry_SYSCALL_64_after_hwframe+99
, app]: 500
@ns[
    0x4010
, , app]: 7
@calls[app]: 3
"""


@pytest.mark.parametrize("name, expected", [
    ("stacks.folded", WEIGHTS), ("bpftrace.txt", {"app;do_nanosleep;schedule": 500}),
    ("offcputime.txt", {"app;do_nanosleep;schedule": 500})])
def test_the_smallest_of_each(name, expected):
    assert folded((FAULTS / name).read_bytes()) == expected


@pytest.mark.parametrize("text, expected", [
    (PLAIN, WEIGHTS),
    (BCC, {"my_app;main;nap(int);entry_SYSCALL_64_after_hwframe;schedule;finish_task_switch": 500,
           "kworker/0:1;schedule": 20}),
    (BPFTRACE, {"app;main;nap;entry_SYSCALL_64_after_hwframe;schedule": 500, "app;0x4010": 7})],
    ids=["folded", "bcc", "bpftrace"])
@pytest.mark.parametrize("save", [
    str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text.rstrip("\n"),
    lambda text: "$ sudo tool -d 30\n\n" + text.replace("\n", "  \n"),
    lambda text: text.encode("utf-16")], ids=["plain", "windows", "no newline", "prompt", "utf-16"])
def test_however_it_was_saved(text, expected, save):
    assert folded(save(text)) == expected
    assert not info(save(text))["quality"]["warnings"]


@pytest.mark.parametrize("unit, ns", [("ns", 1), ("us", 1000), ("10ms", 10_000_000)])
def test_a_unit_makes_times(unit, ns):
    assert folded(PLAIN, "--unit", unit) == {stack: ns * n for stack, n in WEIGHTS.items()}


def test_fractions_need_a_unit():
    assert folded("a;b 0.25\n", "--unit", "ms") == {"a;b": 250_000}
    assert "--unit" in run("flame", "-", "--folded", input="a;b 1.25\n").err


def test_without_a_unit_the_picture_claims_no_time():
    assert "600 samples" in run("flame", "-", input=PLAIN).out
    assert "600 us" in run("flame", "-", "--unit", "us", input=PLAIN).out


def test_our_own_folded_stacks_read_back():
    first = run("flame", DATA / "binary" / "stacks.dat.zst", "--folded").out
    assert run("flame", "-", "--folded", "--unit", "ns", input=first).out == first


def test_waits_are_told_from_work():
    text = "app;read;io_schedule 30\napp;nap;schedule 500\napp;work 100\n"
    assert sum(folded(text, "--off").values()) == 530
    assert folded(text, "--state", "iowait") == {"app;read;io_schedule": 30}


def test_a_wait_on_the_way_back_to_user_space_is_a_preemption():
    text = ("app;exit_to_user_mode_prepare;schedule 30\n"
            "app;exit_to_user_mode_prepare;get_signal;do_signal_stop;schedule 500\n")
    assert list(folded(text, "--state", "preempted").values()) == [30]


@pytest.mark.parametrize("name, unit", [("bpftrace", "ns"), ("offcputime", "us")])
def test_what_the_tools_printed_of_half_a_seconds_sleep(name, unit):
    data = (DATA / "binary" / f"{name}.txt.zst").read_bytes()
    [(stack, ns)] = [each for each in folded(data, "--unit", unit).items()
                     if ";do_nanosleep;" in each[0]]
    assert stack.startswith("nap;") and 500e6 <= ns < 550e6
    assert not info(data)["quality"]["warnings"]


def test_a_difference(tmp_path):
    before, after, picture = tmp_path / "before", tmp_path / "after", tmp_path / "out.svg"
    before.write_text(PLAIN)
    after.write_text(PLAIN.replace("100", "400"))
    result = run("diff", before, after, "-o", picture, "--fail-above", "40", status=3)
    assert "work" in result.out.splitlines()[0] and "work" in picture.read_text()
    run("diff", before, after, "--fail-above", "60")


def test_what_needs_a_timeline_says_what_it_can_do():
    for command in "report", "timeline", "requests":
        assert "flame" in run(command, "-", input=PLAIN, status=1).err


def test_blanks_around_a_frame():
    assert folded(PLAIN.replace(";", " ; ")) == WEIGHTS


def test_damage_is_told():
    assert "CR alone" in run("flame", "-", input=BCC.replace("\n", "\r"), status=1).err
    assert "line 3" in info(PLAIN + "app;main\n" + PLAIN)["quality"]["warnings"][0]
    assert info(BCC[:-12])["quality"]["truncated"]
    assert "difffolded" in run("flame", "-", input="a;b 1 2\na;c 3 4\n", status=1).err


def test_a_second_map_of_stacks_is_not_added_to_the_first():
    text = BPFTRACE + "@longest[\n    schedule+1\n]: 400\n"
    assert sum(folded(text).values()) == 507
    assert "@longest" in run_json("info", "-", input=text)["quality"]["warnings"][0]
