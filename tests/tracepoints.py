"""Makes up a kernel: its format descriptions, and records laid out as its compiler would."""
import struct

CODES = {"unsigned char": "B", "short": "h", "unsigned short": "H", "int": "i", "pid_t": "i",
         "unsigned int": "I", "dev_t": "I", "u64": "Q"}
MODERN_STATES = dict(zip((1 << bit for bit in range(8)), "SDTtXZPI"))
OLD_STATES = dict(zip((1 << bit for bit in range(11)), "SDTtZXxKWPN"))
WAKE = "char comm[16], pid_t pid, int prio, int target_cpu"
REQUEST = "dev_t dev, u64 sector, unsigned int nr_sector, char rwbs[8]"
EVENTS = {
    "sched:sched_switch": "char prev_comm[16], pid_t prev_pid, int prev_prio, long prev_state, "
                          "char next_comm[16], pid_t next_pid, int next_prio",
    "sched:sched_waking": WAKE,
    "sched:sched_stat_sleep": "char comm[16], pid_t pid, u64 delay",
    "sched:sched_stat_runtime": "char comm[16], pid_t pid, u64 runtime",
    "block:block_rq_issue": REQUEST,
    "block:block_rq_complete": REQUEST,
    "ftrace:kernel_stack": "int size, long caller[4]",
}
KALLSYMS = {"schedule": 0xc0001000, "do_nanosleep": 0xc0002000, "hrtimer_wakeup": 0xc0003000,
            "_etext": 0xc0004000}


def name_of(tid):
    return f"task{tid}".encode() if tid else b"swapper"


class Kernel:
    """`order` is struct's "<" or ">". `extra` adds fields to every record's header, as RT does."""

    def __init__(self, order="<", long_size=8, states=MODERN_STATES, extra=""):
        self.order, self.long_size, self.states = order, long_size, states
        self.common = ("unsigned short common_type, unsigned char common_flags, "
                       "unsigned char common_preempt_count, int common_pid" + extra)
        self.ids = {name: 300 + index for index, name in enumerate(EVENTS)}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout.replace("L", "IQ"[self.long_size // 8]), *values)

    def fields(self, event):
        """Yields each field's declaration, offset and struct code."""
        offset = 0
        for declaration in f"{self.common}, {EVENTS[event]}".split(", "):
            kind, name = declaration.rsplit(" ", 1)
            count = name.partition("[")[2].rstrip("]")
            item = {"char": "s", "long": "IQ"[self.long_size // 8], **CODES}[kind]
            offset += -offset % struct.calcsize("<" + item)
            yield declaration, offset, count + item
            offset += struct.calcsize("<" + count + item)

    def description(self, event):
        lines = [f"\tfield:{declaration};\toffset:{offset};\tsize:{struct.calcsize('<' + code)};"
                 f"\tsigned:{int(code in 'hi')};\n"
                 for declaration, offset, code in self.fields(event)]
        lines.insert(self.common.count(",") + 1, "\n")
        printed = '""'
        if event == "sched:sched_switch":
            table = ", ".join(f'{{ {bit:#x}, "{letter}" }}' for bit, letter in self.states.items())
            printed = f'"%s", __print_flags(REC->prev_state, "|", {table})'
        return (f"name: {event.split(':')[1]}\nID: {self.ids[event]}\nformat:\n{''.join(lines)}\n"
                f"print fmt: {printed}\n").encode()

    def record(self, event, tid, *values):
        values = iter([self.ids[event], 0, 0, tid, *[0] * (self.common.count(",") - 3), *values])
        data = b""
        for _, offset, code in self.fields(event):
            value = next(values)
            data = data.ljust(offset, b"\0")
            data += self.pack(code, *value) if isinstance(value, list) else self.pack(code, value)
        return data + bytes(-len(data) % 4)

    def switch(self, prev, state, to):
        stale = b"\0old"  # the kernel does not clear what follows a name
        return self.record("sched:sched_switch", prev, name_of(prev) + stale, prev, 120, state,
                           name_of(to), to, 120)

    def waking(self, waker, tid):
        return self.record("sched:sched_waking", waker, name_of(tid), tid, 120, 0)

    def runtime(self, tid):
        return self.record("sched:sched_stat_runtime", tid, name_of(tid), tid, 1)

    def sized(self, code, data):
        return self.pack(code, len(data)) + data

    def preamble(self, version, page_size=4096):
        return (b"\x17\x08\x44tracing" + version + b"\0"
                + self.pack("BBI", self.order == ">", 8, page_size))

    def parts(self):
        """The headers, ftrace's formats, the other formats, kallsyms and printk's formats."""
        size = self.long_size
        page = (f"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                f"\tfield: local_t commit;\toffset:8;\tsize:{size};\tsigned:1;\n"
                f"\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
                f"\tfield: char data;\toffset:{8 + size};\tsize:{4088 - size};\tsigned:1;\n")

        def system(name):
            texts = [self.description(event) for event in EVENTS if event.startswith(name)]
            return self.pack("I", len(texts)) + b"".join(self.sized("Q", text) for text in texts)

        symbols = "".join(f"{address:x} T {name}\n" for name, address in KALLSYMS.items())
        return [b"header_page\0" + self.sized("Q", page.encode())
                + b"header_event\0" + self.sized("Q", b"# compressed entry header\n"),
                system("ftrace"),
                self.pack("I", 2) + b"sched\0" + system("sched") + b"block\0" + system("block"),
                self.sized("I", symbols.encode()), self.sized("I", b"")]
