"""Writes trace.dat and perf.data files for a Kernel of tracepoints.py. Times are nanoseconds."""
import subprocess
import zlib

PAGE = 4096
MS = 1_000_000


def zstd(data, *options):
    return subprocess.run(["zstd", "-qc", *options], input=data, capture_output=True,
                          check=True).stdout


def ring_entry(kernel, kind, delta, payload=b""):
    header = kind << 27 | delta if kernel.order == ">" else delta << 5 | kind
    return kernel.pack("I", header) + payload


def ring_page(kernel, records, lost=None):
    """One page of (time, record). `lost` is a count, or True where the kernel gave none."""
    start = now = records[0][0]
    data = b""
    for time, record in records:
        delta, now = time - now, time
        if delta >> 27:
            data += ring_entry(kernel, 30, delta % (1 << 27), kernel.pack("I", delta >> 27))
            delta = 0
        if len(record) > 28 * 4:
            data += ring_entry(kernel, 0, delta, kernel.pack("I", len(record) + 4) + record)
        else:
            data += ring_entry(kernel, len(record) // 4, delta, record)
    return raw_page(kernel, start, data, lost)


def raw_page(kernel, start, data, lost=None):
    flags = 0 if lost is None else 1 << 31 if lost is True else 3 << 30
    page = kernel.pack("QL", start, len(data) | flags) + data + kernel.pack("L", lost or 0)
    assert len(page) <= PAGE
    return page.ljust(PAGE, b"\0")


def ring_pages(kernel, records):
    return b"".join(ring_page(kernel, records[at:at + 40]) for at in range(0, len(records), 40))


def option(kernel, number, data):
    return kernel.pack("H", number) + kernel.sized("I", data)


def page_aligned(data):
    return data + bytes(-len(data) % PAGE)


def trace_dat_6(kernel, cpus, options=(), clock="local", names=b""):
    """`cpus` has the pages of each CPU, and `options` (number, data)."""
    head = (kernel.preamble(b"6") + b"".join(kernel.parts()) + kernel.sized("Q", names)
            + kernel.pack("I", len(cpus)) + b"options  \0"
            + b"".join(option(kernel, *each) for each in [(4, b""), *options])
            + bytes(2) + b"flyrecord\0")
    offset = len(page_aligned(head + bytes(16 * len(cpus) + 64)))
    start = offset
    for pages in cpus:
        head += kernel.pack("QQ", offset, len(pages))
        offset += len(pages)
    return (head + kernel.sized("Q", f"[{clock}]".encode())).ljust(start, b"\0") + b"".join(cpus)


def trace_dat_7(kernel, instances, codec="none", options=()):
    """`instances` maps a name ("" for the top one) to its clock and the pages of each CPU."""
    compress = {"none": None, "zstd": zstd, "zlib": zlib.compress}[codec]

    def packed(data):
        return kernel.pack("II", len(small := compress(data)), len(data)) + small

    def section(number, data, compressed=False):
        return kernel.pack("HHIQ", number, compressed, 0, len(data)) + data

    head = kernel.preamble(b"7") + codec.encode() + b"\0\0"
    file = head + bytes(8)
    count = max(len(cpus) for _, cpus in instances.values())
    options = [(8, kernel.pack("I", count)), *options]
    for number, part in enumerate([*kernel.parts(), kernel.sized("Q", b"")], 16):
        options.append((number, kernel.pack("Q", len(file))))
        file += section(number, packed(part), True) if compress else section(number, part)
    for name, (clock, cpus) in instances.items():
        start = len(file)
        table = kernel.pack("Q", start) + f"{name}\0{clock}\0".encode()
        table += kernel.pack("II", PAGE, len(cpus))
        file += bytes(16)
        for cpu, pages in enumerate(cpus):
            file = page_aligned(file)
            chunks = [packed(pages[at:at + 2 * PAGE]) for at in range(0, len(pages), 2 * PAGE)
                      if compress]
            table += kernel.pack("IQQ", cpu, len(file), len(b"".join(chunks) or pages))
            file += kernel.pack("I", len(chunks)) + b"".join(chunks) if compress else pages
        file = file[:start] + section(3, file[start + 16:], bool(compress))
        options.append((3, table))
    listed = b"".join(option(kernel, *each) for each in [*options, (0, bytes(8))])
    return head + kernel.pack("Q", len(file)) + file[len(head) + 8:] + section(0, listed)


IP, TID, TIME, READ, CALLCHAIN, ID, CPU, PERIOD, RAW, BRANCHES = (
    1 << bit for bit in (0, 1, 2, 4, 5, 6, 7, 8, 10, 11))
IDENTIFIER = 1 << 16
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
SWITCH_OUT, PREEMPT = 1 << 13, 1 << 14


class Perf:
    """`events` are tracepoints' names and "cpu-clock". The methods but file() and pipe() each
    give one record."""

    def __init__(self, kernel, events, attr_size=128, fields=IDENTIFIER):
        self.kernel, self.events, self.attr_size = kernel, events, attr_size
        self.fields = IP | TID | TIME | CALLCHAIN | CPU | PERIOD | RAW | fields
        self.pack = kernel.pack

    def record(self, kind, body, misc=0):
        body += bytes(-len(body) % 8)
        return self.pack("IHH", kind, misc, len(body) + 8) + body

    def identity(self, number, time, cpu, tid):
        return (self.pack("iiQ", tid, tid, time) + self.pack("Q", number) * bool(self.fields & ID)
                + self.pack("II", cpu, 0))

    def sample(self, event, time, cpu, tid, raw=b"", chain=(), period=1):
        number = 1 + self.events.index(event)
        raw += bytes(-(len(raw) + 4) % 8)
        return self.record(9, self.pack("Q", number) * bool(self.fields & IDENTIFIER)
                           + self.pack("Q", 0x1000) + self.identity(number, time, cpu, tid)
                           + self.pack("Q", period)
                           + self.pack("6Q", 2, *[77] * 5) * bool(self.fields & READ)
                           + self.pack(f"{1 + len(chain)}Q", len(chain), *chain)
                           + self.kernel.sized("I", raw)
                           + self.pack("4Q", 1, 7, 7, 7) * bool(self.fields & BRANCHES), misc=2)

    def side(self, kind, body, time, cpu, tid, misc=0):
        return self.record(kind, body + bytes(-len(body) % 8) + self.identity(1, time, cpu, tid)
                           + self.pack("Q", 1) * bool(self.fields & IDENTIFIER), misc)

    def comm(self, tid, name, time=0):
        return self.side(3, self.pack("ii", tid, tid) + name.encode() + b"\0", time, 0, tid)

    def target(self, tid):
        return self.record(73, self.pack("Qq", 1, tid) + bytes(16))

    def compressed(self, records, kind, piece=100):
        """One stream, cut with no regard for the records in it."""
        stream = zstd(b"".join(records))
        pieces = [stream[at:at + piece] for at in range(0, len(stream), piece)]
        if kind == 83:
            return [self.record(kind, self.kernel.sized("Q", each)) for each in pieces]
        return [self.pack("IHH", kind, 0, len(each) + 8) + each for each in pieces]

    def attr(self, event):
        kind, config = (1, 0) if event == "cpu-clock" else (2, self.kernel.ids[event])
        sample_id_all = 1 << (63 - 18 if self.kernel.order == ">" else 18)
        group_with_ids_and_time = 8 | 4 | 1
        return self.pack("IIQQQQQ", kind, self.attr_size, config, 1, self.fields,
                         group_with_ids_and_time, sample_id_all).ljust(self.attr_size, b"\0")

    def tracing_data(self):
        data = self.kernel.preamble(b"0.6") + b"".join(self.kernel.parts()) + bytes(8)
        return data + bytes(-len(data) % 8)

    def file(self, records):
        count, data = len(self.events), b"".join(records)
        ids = self.pack(f"{count}Q", *range(1, count + 1))
        attrs = b"".join(self.attr(event) + self.pack("QQ", 104 + 8 * index, 8)
                         for index, event in enumerate(self.events))
        start = 104 + len(ids) + len(attrs)
        features = {1: self.tracing_data(), 3: self.kernel.sized("I", b"made-up\0")}
        table, offset = b"", start + len(data) + 16 * len(features)
        for content in features.values():
            table += self.pack("QQ", offset, len(content))
            offset += len(content)
        head = self.pack("9Q", 0x32454c4946524550, 104, self.attr_size + 16, 104 + len(ids),
                         len(attrs), start, len(data), 0, 0)
        head += self.pack("L", sum(1 << bit for bit in features)).ljust(32, b"\0")
        return head + ids + attrs + data + table + b"".join(features.values())

    def pipe(self, records):
        attrs = [self.record(64, self.attr(event) + self.pack("Q", number))
                 for number, event in enumerate(self.events, 1)]
        formats = self.tracing_data()
        return b"".join([self.pack("QQ", 0x32454c4946524550, 16), *attrs,
                         self.record(66, self.pack("I", len(formats))), formats, *records])
