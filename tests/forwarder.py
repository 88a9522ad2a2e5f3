"""A TCP forwarder on this machine whose link can be dropped, as that of `ssh -L` may be."""
import contextlib
import socket
import socketserver
import threading
import urllib.parse


def copy(source, destination, breaks=lambda: False):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            if breaks():
                destination.sendall(data[:len(data) // 2])
                break
            destination.sendall(data)
    for end in source, destination:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


class Link(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.target) as far:
            requests = threading.Thread(target=copy, args=(self.request, far), daemon=True)
            requests.start()
            copy(far, self.request, lambda: self.server.dropped)
            requests.join()


class Forwarder(socketserver.ThreadingTCPServer):
    """While `dropped`, every reply breaks off half way."""
    daemon_threads, dropped = True, False

    def __init__(self, url):
        address = urllib.parse.urlsplit(url)
        super().__init__(("127.0.0.1", 0), Link)
        self.target = address.hostname, address.port
        self.url = f"http://127.0.0.1:{self.server_address[1]}{address.path}"


@contextlib.contextmanager
def forwarding(url):
    with Forwarder(url) as forwarder:
        threading.Thread(target=forwarder.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield forwarder
        finally:
            forwarder.shutdown()
