"""The user's own terraform or tofu."""

from __future__ import annotations

import os
import shutil
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager


class TerraformError(Exception):
    """The engine, or something it needs, cannot be had. The command could not run."""


class Terraform:
    def __init__(self, name: str | None = None) -> None:
        found = next(filter(None, map(shutil.which, [name] if name else ["terraform", "tofu"])), None)
        if found is None:
            raise TerraformError(
                f"cannot find {name}" if name else "cannot find terraform or tofu on PATH; pass --engine"
            )
        self.path = os.path.abspath(found)
        self.name = name or os.path.basename(found)  # as the user would type it

    def run(
        self,
        folder: str,
        *arguments: str,
        env: Mapping[str, str | None] | None = None,
        stdin: str = "",
        umask: int = -1,
    ) -> subprocess.CompletedProcess[str]:
        """Runs without prompts. `env` is laid over the user's environment; None unsets a variable."""
        return run_program([self.path, *arguments], folder, env or {}, stdin, umask)


_running: set[subprocess.Popen[str]] = set()
_starting = threading.Lock()
_stopped = threading.Event()


def run_program(
    command: Sequence[str], folder: str, env: Mapping[str, str | None], stdin: str = "", umask: int = -1
) -> subprocess.CompletedProcess[str]:
    merged = {**os.environ, "CHECKPOINT_DISABLE": "1", "TF_INPUT": "0", "TF_IN_AUTOMATION": "1", **env}
    with _starting:
        if _stopped.is_set():
            raise TerraformError("interrupted")
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env={name: value for name, value in merged.items() if value is not None},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                umask=umask,
                encoding="utf-8",
                errors="surrogateescape",
            )
        except OSError as error:
            raise TerraformError(f"cannot run {command[0]}: {error.strerror}") from None
        _running.add(process)
    with process:
        try:
            output, errors = process.communicate(stdin)
        except BaseException:
            process.kill()
            raise
        finally:
            _running.discard(process)
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


@contextmanager
def programs_stopped() -> Iterator[None]:
    """Ends the programs that other threads wait for, and lets them start no more."""
    with _starting:
        _stopped.set()
        for process in list(_running):
            process.terminate()
    try:
        yield
    finally:
        _stopped.clear()
