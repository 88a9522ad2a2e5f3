"""Answers at once, while a child process computes in bursts that use up a CPU quota."""
import os
import socket
import sys
import time

PORT = int(sys.argv[1])
parent = os.getpid()
if os.fork() == 0:
    os.nice(19)
    while os.getppid() == parent:
        time.sleep(0.6)
        until = time.process_time() + 0.05
        while time.process_time() < until:
            pass
    sys.exit()
listener = socket.create_server(("127.0.0.1", PORT))
while True:
    with listener.accept()[0] as connection:
        while connection.recv(4096):
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
