"""One thread reads the requests and hands them to two workers. One in a hundred takes a nap."""
import itertools
import queue
import selectors
import socket
import sys
import threading
import time

PORT, STALL = int(sys.argv[1]), float(sys.argv[2])
work: "queue.SimpleQueue[socket.socket]" = queue.SimpleQueue()
numbers = itertools.count(1)


def refresh_token() -> None:
    time.sleep(STALL)


def answer() -> None:
    while True:
        connection = work.get()
        if next(numbers) % 100 == 0 and STALL:
            refresh_token()
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


for _ in range(2):
    threading.Thread(target=answer, daemon=True).start()
listener = socket.create_server(("127.0.0.1", PORT))
selector = selectors.DefaultSelector()
selector.register(listener, selectors.EVENT_READ)
while True:
    for key, _ in selector.select():
        if key.fileobj is listener:
            selector.register(listener.accept()[0], selectors.EVENT_READ)
        elif key.fileobj.recv(4096):
            work.put(key.fileobj)
        else:
            selector.unregister(key.fileobj)
