"""Reads a Perfetto trace back: protoc decodes it, and the rules of Perfetto's importer turn its
events into thread states."""
import ast
import itertools
import subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from support import DATA

STATES = {0: "runnable", 1: "sleep", 2: "blocked", 0x10: "dead", 0x100: "preempted"}
IN_INTERRUPT = 0x08 | 0x10


class Message(defaultdict):
    """Each field's values. `message.name` is the only one, or None."""

    def __init__(self):
        super().__init__(list)

    def __getattr__(self, name):
        assert len(self[name]) <= 1
        return self[name][0] if self[name] else None


def decode(trace):
    """The packets. A field that the .proto lacks, or a string that is not UTF-8, fails."""
    done = subprocess.run(["protoc", "--decode=Trace", "-I", DATA, "perfetto.proto"], input=trace,
                          capture_output=True, check=True)
    assert done.stderr == b""
    open_messages = [Message()]
    for line in done.stdout.decode().split("\n")[:-1]:
        name, _, value = line.strip().partition(" ")
        assert not name[0].isdigit(), line
        if name == "}":
            open_messages.pop()
        elif value == "{":
            open_messages.append(Message())
            open_messages[-2][name].append(open_messages[-1])
        elif value.startswith('"'):
            open_messages[-1][name[:-1]].append(ast.literal_eval("b" + value).decode())
        else:
            open_messages[-1][name[:-1]].append(value if value[0].isalpha() else int(value))
    return open_messages[0]["packet"]


@dataclass
class Thread:
    tid: int
    name: str = None
    state: str = None
    since: int = 0
    io: bool = False
    ns: Counter = field(default_factory=Counter)
    wakers: list = field(default_factory=list)  # tids, or "interrupt"
    priorities: set = field(default_factory=set)

    def enter(self, state, time):
        self.ns[self.state] += time - self.since
        self.ns["iowait"] += time - self.since if self.io else 0
        self.state, self.since, self.io = state, time, False


class Importer:
    """Perfetto orders simultaneous events by CPU, which `reverse_ties` turns round: a file must not
    depend on that."""

    def __init__(self, packets, reverse_ties=False):
        self.threads, self.live, self.current = [], {}, {}
        events = [event for packet in packets if packet.ftrace_events
                  for event in self.events_of(packet.ftrace_events)]
        events.sort(key=lambda event: (event[0], -event[1] if reverse_ties else event[1]))
        for time, cpu, handle, *arguments in events:
            handle(time, cpu, *arguments)

    def finish(self, time):
        for thread in self.threads:
            thread.enter(None, time)
        return [thread for thread in self.threads if thread.tid]

    def events_of(self, bundle):
        def rows(kind, *names):
            compact = bundle.compact_sched or Message()
            *columns, comms = (compact[f"{kind}_{name}"] for name in names)
            return zip(itertools.accumulate(compact[f"{kind}_timestamp"]), *columns,
                       (compact["intern_table"][index] for index in comms), strict=True)

        for time, *row in rows("switch", "prev_state", "next_pid", "next_prio", "next_comm_index"):
            yield time, bundle.cpu, self.switch, *row
        for time, *row in rows("waking", "pid", "common_flags", "comm_index"):
            yield time, bundle.cpu, self.compact_waking, *row
        for event in bundle["event"]:
            yield event.timestamp, bundle.cpu, self.plain_event, event

    def thread(self, tid):
        if tid not in self.live:
            self.live[tid] = Thread(tid)
            self.threads.append(self.live[tid])
        return self.live[tid]

    def switch(self, time, cpu, state, tid, priority, name):
        previous, thread = self.current.get(cpu), self.thread(tid)
        self.current[cpu] = thread
        thread.name = name
        thread.priorities.add(priority)
        if previous:  # a CPU's first compact switch is dropped
            previous.enter(STATES.get(state, "unknown"), time)
            thread.enter("running", time)

    def waking(self, time, tid, waker):
        thread = self.thread(tid)
        if thread.state not in ("running", "runnable"):
            thread.enter("runnable", time)
            thread.wakers.append(waker)

    def compact_waking(self, time, cpu, tid, flags, _name):
        if cpu in self.current:
            self.waking(time, tid, "interrupt" if flags & IN_INTERRUPT else self.current[cpu].tid)

    def plain_event(self, time, _cpu, event):
        if event.sched_waking:
            self.waking(time, event.sched_waking.pid, event.pid)
        elif event.sched_blocked_reason:
            thread = self.thread(event.sched_blocked_reason.pid)
            assert thread.state in ("blocked", None)
            thread.io = thread.state and event.sched_blocked_reason.io_wait
        else:
            self.live.pop(event.sched_process_free.pid, None)


def slices(packets):
    """Track name -> (name, start, end) of each slice, which must not overlap the next."""
    tracks = {p.track_descriptor.uuid: p.track_descriptor.name for p in packets
              if p.track_descriptor}
    found = defaultdict(list)
    events = [packet for packet in packets if packet.track_event]
    for begin, end in zip(events[::2], events[1::2], strict=True):
        assert (begin.track_event.type, end.track_event.type) == ("TYPE_SLICE_BEGIN",
                                                                  "TYPE_SLICE_END")
        track = found[tracks[begin.track_event.track_uuid]]
        assert end.timestamp >= begin.timestamp >= (track[-1][2] if track else 0)
        track.append((begin.track_event.name, begin.timestamp, end.timestamp))
    return found
