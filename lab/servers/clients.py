"""Clients that time their own requests: the truth that the recorder's marks are held to."""
import os
import re
import socket
import ssl
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Sequence, Union

Address = Union[int, Path]  # a port on loopback, or a Unix socket
Ask = Callable[[], None]  # sends one request, and reads the whole of its reply


def connect(address: Address) -> socket.socket:
    if isinstance(address, int):
        connection = socket.create_connection(("127.0.0.1", address))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    else:
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(str(address))
    connection.settimeout(120)
    return connection


def exchange(connection: socket.socket, request: bytes, is_whole: Callable[[bytes], bool]) -> None:
    connection.sendall(request)
    reply = b""
    while not is_whole(reply):
        piece = connection.recv(1 << 16)
        if not piece:
            raise ConnectionError(f"the server hung up after {reply!r}")
        reply += piece


def is_whole_http(reply: bytes) -> bool:
    head, separator, body = reply.partition(b"\r\n\r\n")
    length = re.search(rb"content-length: (\d+)", head.lower())
    return bool(separator and length and len(body) >= int(length[1]))


def http(address: Address, tls: bool = False) -> Ask:
    connection = connect(address)
    if tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = context.wrap_socket(connection)
    return lambda: exchange(connection, b"GET / HTTP/1.1\r\nHost: test\r\n\r\n", is_whole_http)


def redis(address: Address, command: str) -> Ask:
    connection = connect(address)
    return lambda: exchange(connection, command.encode() + b"\r\n",
                            lambda reply: reply.endswith(b"\r\n"))


def postgres(address: Address, query: str) -> Ask:
    def is_ready(reply: bytes) -> bool:
        return reply.endswith(b"Z\0\0\0\5I")

    def sized(body: bytes) -> bytes:
        return struct.pack("!I", len(body) + 4) + body

    connection = connect(address)
    exchange(connection, sized(b"\0\3\0\0user\0bench\0database\0postgres\0\0"), is_ready)
    return lambda: exchange(connection, b"Q" + sized(query.encode() + b"\0"), is_ready)


def time_requests(clients: Sequence[Ask], count: int, pause: float,
                  urgent: bool = False) -> list[int]:
    """The sorted latencies, in nanoseconds, of `count` requests from each of the clients. An
    `urgent` client does not wait for a CPU, which would count as latency that no server sees."""
    def run(ask: Ask) -> list[int]:
        if urgent:
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
        latencies = []
        for _ in range(count):
            start = time.perf_counter_ns()
            ask()
            latencies.append(time.perf_counter_ns() - start)
            time.sleep(pause)
        return latencies

    with ThreadPoolExecutor(len(clients)) as pool:
        return sorted(ns for latencies in pool.map(run, clients) for ns in latencies)
