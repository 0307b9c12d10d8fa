"""A PostgreSQL server of the test's own, on 127.0.0.1, that logs each statement which writes."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

from support.servers import free_port

PASSWORD = "hunter2"
_NOBODY = 65534


class Postgres:
    def __init__(self, port, log):
        self.url, self._log = f"postgres://tester:{PASSWORD}@127.0.0.1:{port}/postgres?sslmode=disable", log

    def query(self, statement):
        with psycopg.connect(self.url) as connection:
            return connection.execute(statement).fetchall()

    def writes(self):
        return re.findall(r"LOG: +(?:statement|execute [^:]*): .*", self._log.read_text())


@contextmanager
def postgres(toolchain, folder):
    port = free_port()
    programs, log = toolchain / "postgres/bin", folder / "postgres.log"
    with tempfile.TemporaryDirectory() as home, log.open("w") as output:
        data, how = Path(home, "data"), {"cwd": home, "stdout": output, "stderr": output}
        if os.geteuid() == 0:  # PostgreSQL does not run as root, and no other user can enter root's cache
            conda = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])))
            subprocess.run([conda, "create", "-qy", "-p", f"{home}/own", "-c", "conda-forge", "postgresql"], check=True)
            programs = Path(home, "own/bin")
            os.chown(home, _NOBODY, _NOBODY)
            how["user"] = _NOBODY
        subprocess.run([programs / "initdb", "--no-sync", "-A", "trust", "-U", "tester", "-D", data], check=True, **how)
        settings = ["listen_addresses=127.0.0.1", f"port={port}", "unix_socket_directories=", "log_statement=mod"]
        command = [programs / "postgres", "-F", "-D", data, *(f"--{setting}" for setting in settings)]
        with subprocess.Popen(command, **how) as server:
            try:
                while "ready to accept connections" not in log.read_text():
                    assert server.poll() is None, log.read_text()
                    time.sleep(0.1)
                yield Postgres(port, log)
            finally:
                server.terminate()
