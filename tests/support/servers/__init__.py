"""Servers that a test starts on 127.0.0.1."""

import socket
import subprocess
import time
from contextlib import contextmanager


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def listening(command, port, *, cwd, env=None):
    """Runs a command until the block ends, once it accepts connections. Its output goes to server.log."""
    log = cwd / "server.log"
    with log.open("w") as file, subprocess.Popen(command, cwd=cwd, env=env, stdout=file, stderr=file) as server:
        try:
            deadline = time.monotonic() + 120
            while not _accepts(port):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield
        finally:
            server.kill()


def _accepts(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
