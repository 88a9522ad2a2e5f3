"""Prints a simulated trace as each kernel and each tool would."""
from dataclasses import dataclass

WAKES = ("sched_waking", "sched_wakeup", "sched_wakeup_new")
STATES = {
    "letters": {},
    "letters before 4.14": {"I": "D|N", "X": "x", "D": "D|K"},
    "plugin": {"R+": "R", "I": "W", "X": "Z"},
    "numbers": {"R": 0, "S": 1, "D": 2, "X": 16, "I": 128, "R+": 256},
    "hexadecimal before 4.14": {"R": "0x0", "S": "0x1", "D": "0x82", "X": "0x40", "I": "0x402",
                                "R+": "0x1000"},
}
KERNEL_HEADER = "# tracer: nop\n#\n# entries-in-buffer/entries-written: 9/9   #P:3\n#\n"
CHAIN = ("\tffffffff81a5b038 __schedule+0x4f8 ([kernel.kallsyms])\n"
         "\t          14707c f(int)+0x1 (/usr/bin/a b)\n\n")


@dataclass
class Dialect:
    prefix: str
    tool: str = "kernel"  # or "trace-cmd" or "perf"
    payloads: str = "kernel"  # or "plugin", "raw" or "2.6.31"
    states: str = "letters"
    wakeup_only: bool = False
    header: str = KERNEL_HEADER
    footer: str = ""
    line_end: str = "\n"
    instances: tuple = ("",)

    def payload(self, record):
        fields = dict(record.fields)
        if record.event == "sched_switch":
            return self.switch(fields)
        if record.event in WAKES:
            return self.wake(record.event, fields)
        if record.event == "sched_process_fork" and self.payloads == "raw":
            fields = {"parent_comm": fields.pop("comm"), "parent_pid": fields.pop("pid"), **fields}
        return " ".join(f"{key}={value}" for key, value in fields.items())

    def switch(self, fields):
        fields["prev_state"] = STATES[self.states].get(fields["prev_state"], fields["prev_state"])
        keyed = "prev_comm={} prev_pid={} prev_prio={} prev_state={} %snext_comm={} next_pid={} " \
                "next_prio={}"
        return {"kernel": keyed % "==> ", "raw": keyed % "",
                "plugin": "{}:{} [{}] {} ==> {}:{} [{}]",
                "2.6.31": "task {}:{} [{}] ({}) ==> {}:{} [{}]"}[self.payloads].format(
                    *fields.values())

    def wake(self, event, fields):
        comm, pid, prio, cpu = fields.values()
        success = " success=1" if self.wakeup_only else ""
        if self.payloads == "2.6.31":
            return f"task {comm}:{pid} [{prio}]{success} [{cpu:03}]"
        if self.payloads == "plugin" and event != "sched_waking":
            return f"{comm}:{pid} [{prio % 2**32}]{success} CPU:{cpu:03}"
        return f"comm={comm} pid={pid} prio={prio}{success} target_cpu={cpu:03}"

    def columns(self, record):
        task = record.task if record.tid else "swapper" if self.tool == "perf" else "<idle>"
        if self.tool == "trace-cmd":
            task = task.split("\n")[0] or "<...>"
        raw = task.encode()  # C pads and cuts by bytes
        return self.prefix.format(
            task=task, task16=raw.rjust(16).decode(),
            task8=raw[:8].rjust(8).decode(errors="ignore"), tid=record.tid, pid=record.tgid,
            tgid=record.tgid or "-----", cpu=record.cpu, s=record.time // 10**6,
            us=record.time % 10**6, total_us=record.time, h="h" if record.in_interrupt else ".",
            flags=9 if record.in_interrupt else 1)

    def line(self, record):
        if record.event == "lost":
            count = record.fields["count"]
            return {"kernel": f"CPU:{record.cpu} [LOST {count} EVENTS]\n",
                    "trace-cmd": f"CPU:{record.cpu} [{count} EVENTS DROPPED]\n",
                    "perf": f"{self.columns(record)}PERF_RECORD_LOST lost {count}\n"}[self.tool]
        if self.wakeup_only and record.event == "sched_waking":
            return ""
        name = {"kernel": f"{record.event}: ",
                "trace-cmd": f"{record.event}: ".ljust(22) + " " * (self.payloads == "raw"),
                "perf": f"sched:{record.event}: ".rjust(26)}[self.tool]
        return "".join(instance + self.columns(record) + name + self.payload(record) + self.line_end
                       for instance in self.instances)

    def write(self, records):
        return self.header + "".join(map(self.line, records)) + self.footer


def report(prefix="{task16}-{tid:<5} [{cpu:03}] {s:5}.{us:06}: ", **changes):
    return Dialect(prefix, **{"tool": "trace-cmd", "payloads": "plugin", "states": "plugin",
                              "header": "cpus=3\n", **changes})


def perf(prefix, **changes):
    return Dialect(prefix, "perf", header="", **changes)


MODERN = "{task16}-{tid:<7} [{cpu:03}] d.{h}2. {s:5}.{us:06}: "
OLDEST = "{task16}-{tid:<5} [{cpu:03}] {s:5}.{us:06}: "
BEFORE_4_3 = {"states": "letters before 4.14", "wakeup_only": True}
PAGE = "<!DOCTYPE html>\n<title>Android System Trace</title>\n<script>" + "x" * 1_200_000

DIALECTS = {
    "kernel": Dialect(MODERN),
    "trace_pipe": Dialect(MODERN, header=""),
    "tgid": Dialect("{task16}-{tid:<7} ({tgid:>7}) [{cpu:03}] d.{h}2. {s:5}.{us:06}: "),
    "4.13 tgid": Dialect("{task16}-{tid:<5} [{cpu:03}] ({tgid:>5}) d.{h}2 {s:5}.{us:06}: "),
    "rt": Dialect("{task16}-{tid:<7} [{cpu:03}] dNL{h}2.1 {s:5}.{us:06}: "),
    "latency-format": Dialect("{task8}-{tid:<7} {cpu:3}d.{h}2. {total_us:4}us+: "),
    "3.0": Dialect(OLDEST, **BEFORE_4_3),
    "2.6.31": Dialect(OLDEST, payloads="2.6.31", **BEFORE_4_3),
    "atrace": Dialect("{task16}-{tid:<5} ({tgid:>5}) [{cpu:03}] d.{h}3 {s:5}.{us:06}: ",
                      header="capturing trace... done\nTRACE:\n" + KERNEL_HEADER, **BEFORE_4_3),
    "systrace": Dialect(MODERN, footer="  </script>\n</html>\n", header=PAGE + """</script>
  <script class="trace-data" type="application/text">
{"traceEvents": []}
  </script>
  <script class="trace-data" type="application/text">
""" + KERNEL_HEADER),
    "report": report(),
    "report 2.x": report(header="version = 6\nCPU 3 is empty\ncpus=4\n", wakeup_only=True),
    "report 3.3": report("{task16}-{tid:<5} [{cpu:03}] d.{h}2. {s:5}.{us:06}: "),
    "report -t": report("{task16}-{tid:<5} [{cpu:03}] {s:5}.{us:06}000: "),
    "report -l": report("{task8}-{tid:<5} {cpu:3}d.{h}2. {s:5}.{us:06}: "),
    "report -N": report(payloads="kernel", states="letters"),
    "report -R": report(payloads="raw", states="numbers"),
    "report -l -R": report("{task8}-{tid:<5} {cpu:3}-0x{flags:x} {s:5}.{us:06}: ", payloads="raw",
                           states="hexadecimal before 4.14"),
    "report 3.3 -R": report("{task16}-{tid:<5} [{cpu:03}]-0x{flags:x} {s:5}.{us:06}: ",
                            payloads="raw", states="numbers"),
    "report --ts-diff": report("{task16}-{tid:<5} [{cpu:03}] {s:5}.{us:06}: (+50)    "),
    "report of a named file": report(header="a-1.dat: cpus=3\n", instances=("a-1.dat: ",)),
    "report of two instances": report(instances=("     ", "foo: ")),
    "perf": perf("{task16} {tid:5} [{cpu:03}] {s:5}.{us:06}: "),
    "perf -g": perf("{task} {tid:5} [{cpu:03}] {s:5}.{us:06}: ", line_end="\n" + CHAIN),
    "perf with plugins": perf("{task16} {pid:5}/{tid:<5} [{cpu:03}] {s:5}.{us:06}000:          1 ",
                              payloads="plugin", states="plugin"),
}
