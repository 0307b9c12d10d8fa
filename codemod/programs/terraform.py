"""The user's own terraform or tofu."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, TypeVar

from codemod.programs.cancelling import signals_held

Result = TypeVar("Result")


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
        self.is_tofu = "tofu" in os.path.basename(found)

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


def chosen_options(command: str, names: Sequence[str], env: Mapping[str, str], given: Sequence[str] = ()) -> list[str]:
    """Of the user's standing arguments for a command and the given ones, those with these names, as -name=value."""
    try:
        words = shlex.split(f"{env.get('TF_CLI_ARGS', '')} {env.get(f'TF_CLI_ARGS_{command}', '')}") + list(given)
    except ValueError as error:
        raise TerraformError(f"cannot read TF_CLI_ARGS or TF_CLI_ARGS_{command}: {error}") from None
    found = re.findall(rf"(?:^|\0)--?({'|'.join(names)})(?:=|\0(?!-))([^\0]+)", "\0".join(words))
    return [f"-{name}={value}" for name, value in found]


_SECONDS_TO_STOP = 5.0  # a CI runner kills a cancelled job after about ten
_running: set[subprocess.Popen[str]] = set()
_starting = threading.Lock()
_stopped = threading.Event()


def run_program(
    command: Sequence[str], folder: str, env: Mapping[str, str | None], stdin: str = "", umask: int = -1
) -> subprocess.CompletedProcess[str]:
    merged = {**os.environ, "CHECKPOINT_DISABLE": "1", "TF_INPUT": "0", "TF_IN_AUTOMATION": "1", **env}
    with ExitStack() as stack:
        with signals_held(), _starting:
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
            _running.add(stack.enter_context(process))
            stack.callback(_running.discard, process)
            stack.callback(_stop, [process])
        output, errors = process.communicate(stdin)
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


def _stop(processes: Sequence[subprocess.Popen[str]]) -> None:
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


class EngineThreads(ThreadPoolExecutor):
    """Threads that wait for the engine. None outlives the `with` block, so none writes to a folder that is removed.

    After an error or Ctrl-C no further work starts. Programs under way are ended with `may_cut_off`.
    """

    def __init__(self, count: int, *, may_cut_off: bool = True) -> None:
        super().__init__(count)
        self._may_cut_off = may_cut_off

    def submit(self, work: Callable[..., Result], /, *arguments: Any, **keywords: Any) -> Future[Result]:
        with signals_held():  # the pool forgets a thread whose start is interrupted
            return super().submit(work, *arguments, **keywords)

    def __exit__(self, problem: type[BaseException] | None, *_: object) -> None:
        with signals_held():
            if problem and self._may_cut_off:
                with _starting:
                    _stopped.set()
                _stop(list(_running))
            self.shutdown(cancel_futures=True)
            _stopped.clear()
