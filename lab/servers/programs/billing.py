"""A back end that is late with one answer in a hundred."""
import ctypes
import itertools
import socket
import sys
import threading
import time

PORT, STALL = int(sys.argv[1]), float(sys.argv[2])
PR_SET_NAME = 15
numbers = itertools.count(1)


def serve(connection: socket.socket) -> None:
    while connection.recv(4096):
        if next(numbers) % 100 == 0 and STALL:
            time.sleep(STALL)
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


ctypes.CDLL(None).prctl(PR_SET_NAME, b"billing")
listener = socket.create_server(("127.0.0.1", PORT))
while True:
    threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()
