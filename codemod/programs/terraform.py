"""The user's own terraform or tofu."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from typing import IO, Any, TypeVar

from codemod.programs import process
from codemod.programs.cancelling import signals_held

Result = TypeVar("Result")

_UNATTENDED = {"CHECKPOINT_DISABLE": "1", "TF_INPUT": "0", "TF_IN_AUTOMATION": "1"}
# Colour codes, and the frame that Terraform draws around a coloured error.
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_FRAME = re.compile(r"^[╷│╵] ?", re.MULTILINE)


class TerraformError(Exception):
    """The engine, or something it needs, cannot be had. The command could not run."""


class Terraform:
    def __init__(self, name: str | None = None) -> None:
        found = next(filter(None, map(shutil.which, [name] if name else ["terraform", "tofu"])), None)
        if found is None:
            raise TerraformError(
                f"cannot find {name}" if name else "cannot find terraform or tofu on PATH; pass --engine"
            )
        self.path = _unwrapped(os.path.abspath(found))
        self.name = name or os.path.basename(found)  # as the user would type it
        self.is_tofu = "tofu" in os.path.basename(found)

    def run(
        self,
        folder: str,
        *arguments: str,
        env: Mapping[str, str | None] | None = None,
        stdin: str = "",
        umask: int = -1,
        stdout: IO[bytes] | None = None,
        writes_state: bool = False,
    ) -> subprocess.CompletedProcess[str]:
        """Runs without prompts. `env` is laid over the user's environment; None unsets a variable.

        `stdout` takes a large output in place of the result. No signal cuts off a command that `writes_state`.
        """
        command = [self.path, *arguments]
        return run_program(command, folder, env or {}, stdin, umask, stdout=stdout, writes_state=writes_state)


def _unwrapped(path: str) -> str:
    """The setup-terraform and setup-opentofu actions rename the program to NAME-bin.

    The script that they put in its place copies all that it prints, state included, to the step's outputs and log.
    """
    folder, name = os.path.split(os.path.realpath(path))
    return shutil.which(f"{name}-bin", path=folder) or path


def quiet_environment(env: Mapping[str, str]) -> dict[str, str | None]:
    """`env`, and unset: all that would log state, or add an option such as -state or -migrate-state to our commands."""
    standing = (name for name in [*os.environ, *env] if name.startswith(("TF_LOG", "TF_CLI_ARGS")))
    return {**env, **dict.fromkeys(standing)}


def chosen_options(command: str, names: Sequence[str], env: Mapping[str, str], given: Sequence[str] = ()) -> list[str]:
    """Of the user's standing arguments for a command and the given ones, those with these names, as -name=value."""
    try:
        words = shlex.split(f"{env.get('TF_CLI_ARGS', '')} {env.get(f'TF_CLI_ARGS_{command}', '')}") + list(given)
    except ValueError as error:
        raise TerraformError(f"cannot read TF_CLI_ARGS or TF_CLI_ARGS_{command}: {error}") from None
    found = re.findall(rf"(?:^|\0)--?({'|'.join(names)})(?:=|\0(?!-))([^\0]+)", "\0".join(words))
    return [f"-{name}={value}" for name, value in found]


def run_program(
    command: Sequence[str],
    folder: str,
    env: process.Environment,
    stdin: str = "",
    umask: int = -1,
    *,
    stdout: IO[bytes] | None = None,
    writes_state: bool = False,
) -> subprocess.CompletedProcess[str]:
    """Runs the engine or Terragrunt. What it says on stderr comes back without colour."""
    env = {**_UNATTENDED, **env}
    if "GITHUB_OUTPUT" in os.environ:  # for a wrapper behind another script
        env["GITHUB_OUTPUT"] = os.devnull
    run = process.run_to_the_end if writes_state else partial(process.run, stdout=stdout)
    try:
        done = run(command, folder, env, stdin.encode(errors="surrogateescape"), umask)
    except OSError as error:
        raise TerraformError(f"cannot run {command[0]}: {error.strerror}") from None
    output, errors = (raw.decode(errors="surrogateescape").replace("\r\n", "\n") for raw in (done.stdout, done.stderr))
    return subprocess.CompletedProcess(command, done.returncode, output, _FRAME.sub("", _COLOUR.sub("", errors)))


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
        with signals_held(), process.programs_stopped() if problem and self._may_cut_off else nullcontext():
            self.shutdown(cancel_futures=True)
