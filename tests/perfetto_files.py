"""Writes Perfetto traces from Protocol Buffers' text form, with protoc. Times are milliseconds."""
import subprocess

from support import DATA

MS = 1_000_000
START = 5000 * MS
NAMES = {0: "swapper", 10: "app", 11: "waker", 12: "hog"}
SLEEP, BLOCKED, PREEMPTED = 1, 2, 0x100
HARDIRQ = 0x08


def at(ms):
    return START + round(ms * MS)


def encode(*packets):
    """A packet is on sequence 1 unless it says otherwise."""
    sequence = "trusted_packet_sequence_id"
    text = "".join(f"packet {{ {each} {'' if sequence in each else sequence + ': 1'} }}\n"
                   for each in packets)
    done = subprocess.run(["protoc", "--encode=Trace", "-I", DATA, "perfetto.proto"],
                          input=text.encode(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, content):
    """For what the .proto does not have: a number, or bytes."""
    if isinstance(content, int):
        return varint(number << 3) + varint(content)
    return varint(number << 3 | 2) + varint(len(content)) + content


def bundle(cpu, *parts):
    return f"ftrace_events {{ cpu: {cpu} {' '.join(parts)} }}"


def event(ms, tid, payload, flags=0):
    return f"event {{ timestamp: {at(ms)} pid: {tid} common_flags: {flags} {payload} }}"


def switch(ms, previous, state, following):
    return event(ms, previous, f"sched_switch {{ prev_comm: '{NAMES[previous]}' "
                 f"prev_pid: {previous} prev_state: {state} next_comm: '{NAMES[following]}' "
                 f"next_pid: {following} }}")


def waking(ms, waker, tid, flags=0):
    return event(ms, waker, f"sched_waking {{ comm: '{NAMES[tid]}' pid: {tid} }}", flags)


def mark(ms, tid, text):
    return event(ms, tid, f"print {{ buf: '{text}\\n' }}")


def compact(switches=(), wakings=()):
    """A switch is (ms, state, next tid), and a waking (ms, tid, flags)."""
    def deltas(rows):
        times = [at(row[0]) for row in rows]
        return [time - before for time, before in zip(times, [0, *times])]

    tids = list(NAMES)
    return f"""compact_sched {{
        intern_table: {list(NAMES.values())}
        switch_timestamp: {deltas(switches)}
        switch_prev_state: {[state for _, state, _ in switches]}
        switch_next_pid: {[tid for *_, tid in switches]}
        switch_next_prio: {[120] * len(switches)}
        switch_next_comm_index: {[tids.index(tid) for *_, tid in switches]}
        waking_timestamp: {deltas(wakings)}
        waking_pid: {[tid for _, tid, _ in wakings]}
        waking_target_cpu: {[0] * len(wakings)}
        waking_prio: {[120] * len(wakings)}
        waking_comm_index: {[tids.index(tid) for _, tid, _ in wakings]}
        waking_common_flags: {[flags for *_, flags in wakings]} }}"""


def one_wait(state, *ending):
    """`app` runs for 10 ms, waits until what `ending` does at 30 ms, and runs from 33 to 40 ms."""
    return bundle(0, switch(0, 0, 0, 10), switch(10, 10, state, 0), *ending, switch(33, 0, 0, 10),
                  switch(40, 10, SLEEP, 0))
