"""Starts other programs, and stops them when the run is cancelled."""

from __future__ import annotations

import errno
import os
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO

from codemod.programs.cancelling import private_folder_locks, signals_held

Environment = Mapping[str, str | None]  # laid over the user's; None unsets a variable

# A git hook or alias is given these. They would aim every git that a program starts at the user's own repository.
_NAME_A_REPOSITORY = (
    "GIT_DIR GIT_WORK_TREE GIT_IMPLICIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY GIT_NAMESPACE "
    "GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_SHALLOW_FILE GIT_GRAFT_FILE GIT_PREFIX GIT_CONFIG GH_REPO"
).split()
_SECONDS_TO_STOP = 5.0  # a CI runner kills a cancelled job after about ten

_running: set[subprocess.Popen[bytes]] = set()
_starting = threading.Lock()
_stopped = threading.Event()


def run(
    command: Sequence[str],
    folder: str | None,
    env: Environment,
    stdin: bytes = b"",
    umask: int = -1,
    stdout: IO[bytes] | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Runs a program that may be cut off. Raises OSError if it cannot be started."""
    pipe = subprocess.PIPE
    with ExitStack() as stack:
        with signals_held(), _starting:
            if _stopped.is_set():
                raise InterruptedError(errno.EINTR, "interrupted")
            process = subprocess.Popen(
                command, cwd=folder, env=_merged(env), stdin=pipe, stdout=stdout or pipe, stderr=pipe, umask=umask
            )
            _running.add(stack.enter_context(process))
            stack.callback(_running.discard, process)
            stack.callback(_stop, [process])
        output, errors = process.communicate(stdin)
    return subprocess.CompletedProcess(command, process.returncode, output or b"", errors)


def run_to_the_end(
    command: Sequence[str], folder: str | None, env: Environment, stdin: bytes = b"", umask: int = -1
) -> subprocess.CompletedProcess[bytes]:
    """Runs a program that must not be cut off: Terraform empties a local state file before it writes it.

    The program has a session of its own, which Ctrl-C and a closed terminal do not reach. It has files in place of
    pipes, and keeps the run's private folders, so it also finishes if codemod is killed.
    """
    from tempfile import TemporaryFile

    with signals_held(), TemporaryFile() as given, TemporaryFile() as output, TemporaryFile() as errors:
        given.write(stdin)
        given.seek(0)
        done = subprocess.run(
            command,
            cwd=folder,
            env=_merged(env),
            stdin=given,
            stdout=output,
            stderr=errors,
            umask=umask,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),  # on Windows, a console of its own
            pass_fds=private_folder_locks(),
        )
        output.seek(0)
        errors.seek(0)
        return subprocess.CompletedProcess(command, done.returncode, output.read(), errors.read())


def _merged(env: Environment) -> dict[str, str]:
    merged = {**os.environ, **dict.fromkeys(_NAME_A_REPOSITORY), **env}
    return {name: value for name, value in merged.items() if value is not None}


@contextmanager
def programs_stopped() -> Iterator[None]:
    """Ends the programs that `run` started, in any thread. Until the block ends, it starts no other."""
    with _starting:
        _stopped.set()
    try:
        _stop(list(_running))
        yield
    finally:
        _stopped.clear()


def _stop(processes: Sequence[subprocess.Popen[bytes]]) -> None:
    """An engine that is killed at once leaves its providers running, and one of them may be writing files."""
    with signals_held():
        deadline = time.monotonic() + _SECONDS_TO_STOP
        for process in processes:
            process.terminate()
        for process in processes:
            try:
                process.wait(deadline - time.monotonic())
            except subprocess.TimeoutExpired:
                process.kill()
