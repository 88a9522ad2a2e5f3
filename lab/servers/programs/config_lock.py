"""A thread for each connection. A periodic reload holds the handlers' lock while it sleeps."""
import http.server
import socketserver
import sys
import threading
import time

PORT, STALL = int(sys.argv[1]), float(sys.argv[2])
lock = threading.Lock()


def reload_config() -> None:
    while True:
        time.sleep(0.1 + 5 * STALL)
        with lock:
            time.sleep(STALL)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        with lock:
            self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


threading.Thread(target=reload_config, daemon=True).start()
socketserver.ThreadingTCPServer.daemon_threads = True
socketserver.ThreadingTCPServer(("127.0.0.1", PORT), Handler).serve_forever()
