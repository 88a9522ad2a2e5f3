"""Writes a small recording of a server, from docs/recording-format.md. Times are in milliseconds,
and each thread has a CPU of its own."""
from test_recording_format import END, HEADER, chunk, record, signed

MS = 1_000_000
ENDPOINT = "127.0.0.1:80"
BY_THREAD, BY_TIMER, BY_NETWORK = 1, 3, 4
(CONTINUED, UNANSWERED, OVERLAPPED, IN_PARTS, FIRST, SILENT, PENDING,
 AFTER_TIMER) = (1 << i for i in range(8))


class ServerSketch:
    def __init__(self, *names):
        """The first thread is the target. A name such as "server/worker" is a further thread of
        the process "server"."""
        self.tids = {name: 100 + i for i, name in enumerate(names)}
        self.strings = {}
        self.events = []
        for name, tid in self.tids.items():
            process, _, thread = name.partition("/")
            self.add(0, 42, name, signed(self.tids[process]), self.string(thread or process), 0, 1,
                     int(process == names[0]))
            self.add(0, 43, name, 3, 1)

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings) + 1)

    def tid(self, name):
        return signed(self.tids.get(name, -1))

    def add(self, ms, kind, name, *fields, idle=False, context=1):
        cpu = self.tids.get(name, 99) - 100
        self.events.append((round(ms * MS), kind, signed(cpu), 0 if idle else self.tid(name),
                            context, 0, *fields))

    def burst(self, name, start, end, by=BY_NETWORK):
        """It is woken at `start`, by a thread's name or a cause, and runs until `end`."""
        woken = self.tid(name), signed(self.tids[name] - 100), signed(120)
        if isinstance(by, str):
            self.add(start, 35, by, *woken, BY_THREAD)
        else:
            self.add(start, 35, name, *woken, by, idle=True, context=3)
        self.add(start, 33, name, 1, 1, 0, self.tid(name), idle=True)
        self.add(end, 33, name, 3, 1, self.tid(name), 0)

    def reply(self, ms, writer, arrived, read=None, reader=None, connection=0, flags=0,
              endpoint=ENDPOINT):
        self.add(ms, 70, writer, connection, self.string(endpoint), round((ms - arrived) * MS),
                 round((ms - (read or arrived)) * MS), self.tid(reader or writer), 100, 200, flags)

    def call(self, ms, reader, peer, sent, arrived, responder=None):
        self.add(ms, 71, reader, self.string(peer), round((ms - sent) * MS),
                 round((ms - arrived) * MS), self.tid(reader), self.tid(responder))

    def serve(self, name, start, ms, **mark):
        """A request that is only computed."""
        self.burst(name, start, start + ms + 0.01)
        self.reply(start + ms, name, start, **mark)

    def save(self, path, end):
        self.add(end, 32, None)
        fact = record(4, self.string("request_marks"), self.string("yes"))
        records, now = [], -1000 * MS
        for ns, kind, *fields in sorted(self.events, key=lambda event: event[0]):
            records.append(record(kind, signed(ns - now), *fields))
            now = ns
        strings = [record(1, text.encode(errors="surrogateescape")) for text in self.strings]
        chunks = [chunk(*strings, fact, record(3, 1, len(self.tids), signed(100), signed(0)))]
        path.write_bytes(HEADER + chunks[0] + chunk(*strings, *records) + END)
        return path
