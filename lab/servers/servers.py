"""Starts servers on loopback ports of their own, and ends them with the ExitStack."""
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence, Union

PROGRAMS = Path(__file__).resolve().parent / "programs"
Command = Sequence[Union[str, Path]]
PATIENCE = 240  # seconds; the lab VM is slow
NOBODY = 65534


@dataclass
class Server:
    pid: int
    port: int
    folder: Path

    @property
    def endpoint(self) -> str:
        return f"127.0.0.1:{self.port}"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def scratch_folder(stack: ExitStack) -> Path:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="whywait-server.")))
    folder.chmod(0o755)
    return folder


def start(stack: ExitStack, command: Command, port: int, folder: Path,
          stop: int = signal.SIGTERM) -> Server:
    log = folder / "log"
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output,
                                   stderr=output)
    stack.callback(process.wait)
    stack.callback(process.send_signal, stop)
    deadline = time.monotonic() + PATIENCE
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return Server(process.pid, port, folder)
        time.sleep(0.03)
    raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}")


def program(stack: ExitStack, command: Command, stall: float) -> Server:
    """One of programs/, which take a port, and the seconds of their stall: 0 for none."""
    port = free_port()
    return start(stack, [*command, str(port), str(stall)], port,
                 scratch_folder(stack))


def python(stack: ExitStack, name: str, stall: float) -> Server:
    return program(stack, ["/usr/bin/python3", PROGRAMS / name], stall)


def node(stack: ExitStack, name: str, stall: float) -> Server:
    server = program(stack, ["node", "--perf-basic-prof", PROGRAMS / name], stall)
    stack.callback(Path(f"/tmp/perf-{server.pid}.map").unlink, missing_ok=True)
    return server


def postgres_programs() -> Path:
    return max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name))


def postgres(stack: ExitStack) -> Server:
    """It also listens on a Unix socket in its folder. The user is `bench`."""
    folder, port, programs = scratch_folder(stack), free_port(), postgres_programs()
    as_user = []
    if os.geteuid() == 0:
        os.chown(folder, NOBODY, NOBODY)
        as_user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    subprocess.run([*as_user, programs / "initdb", "-N", "-A", "trust", "-U", "bench", "db"],
                   cwd=folder, check=True, capture_output=True)
    server = start(stack, [*as_user, programs / "postgres", "-D", "db", "-k", folder, "-p",
                           str(port), "-h", "127.0.0.1", "-F"], port, folder, signal.SIGINT)
    while subprocess.run([programs / "pg_isready", "-q", "-h", folder, "-p", str(port)]).returncode:
        time.sleep(0.05)
    return server


def redis(stack: ExitStack) -> Server:
    """It also listens on `admin.sock` in its folder."""
    folder, port = scratch_folder(stack), free_port()
    return start(stack, ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "",
                         "--unixsocket", folder / "admin.sock", "--enable-debug-command", "local"],
                 port, folder)


def nginx(stack: ExitStack, location: str, upstream: str = "", tls: bool = False) -> Server:
    """One worker, which serves every path by the directives in `location`."""
    folder, port = scratch_folder(stack), free_port()
    if tls:
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                        "/CN=localhost", "-keyout", "key.pem", "-out", "key.pem"],
                       cwd=folder, check=True, capture_output=True)
    temporary = "".join(f"{use}_temp_path temp;"
                        for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(f"""
        daemon off; pid nginx.pid; user nobody nogroup; events {{}}
        http {{
            access_log off; keepalive_requests 100000000; {temporary}
            {upstream and f"upstream back {{ server {upstream}; keepalive 16; }}"}
            server {{
                listen 127.0.0.1:{port} {"ssl" if tls else ""};
                {"ssl_certificate key.pem; ssl_certificate_key key.pem;" if tls else ""}
                location / {{ {location} }}
            }}
        }}""")
    binary = shutil.which("nginx") or "/usr/sbin/nginx"
    return start(stack, [binary, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], port, folder)
