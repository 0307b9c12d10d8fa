"""The engine's commands on a backend: `init`, `workspace`, `state` and `output`."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

from codemod.live.stacks.backend_settings import saved_by_init
from codemod.live.stacks.state_file import Entry, PulledState, read_state
from codemod.programs.terraform import Terraform, TerraformError, chosen_options, quiet_environment
from codemod.project.redact import without_credentials

_BUILT_IN_PROVIDER = "terraform.io/builtin/terraform"
_LONGEST_COMMAND = 24_000  # Windows allows 32,767 characters
_ASKS_FOR_WORKSPACE = r"Currently selected workspace .* does not exist|Failed to select workspace"

Command = tuple[str, ...]


class CommandFailed(TerraformError):
    """The engine ran, and refused."""

    def says(self, pattern: str) -> re.Match[str] | None:
        """Searches the message, which the engine may have wrapped anywhere."""
        return re.search(pattern, " ".join(str(self).split()))


def removal(entries: Sequence[Entry]) -> list[Command]:
    """`state rm` cannot remove an entry without instances. Under the built-in provider it needs no download."""
    commands: list[Command] = [("rm", entry.address) for entry in entries if entry.instances]
    providers = dict.fromkeys(entry.provider for entry in entries if not entry.instances)
    return commands + [("replace-provider", "-auto-approve", provider, _BUILT_IN_PROVIDER) for provider in providers]


class Backend:
    """`secrets` are the backend's own, which no message may quote."""

    def __init__(self, engine: Terraform, folder: str, env: Mapping[str, str], secrets: Sequence[str] = ()) -> None:
        self.engine, self.folder, self.env, self._secrets = engine, folder, quiet_environment(env), secrets
        self.lock_timeout = chosen_options("state_rm", ["lock-timeout"], {**os.environ, **env})  # the user's own

    def initialise(self, arguments: Sequence[str], data_folder: str, workspace: str | None = None) -> None:
        """Sets the backend up. `init` then goes on to the providers that state names, and is given none.

        With a `workspace` that does not exist, it would create that. Without one it selects one that exists.
        """
        nothing = os.path.join(data_folder, "no-providers")
        os.makedirs(nothing, exist_ok=True)
        options = ("init", "-no-color", f"-plugin-dir={nothing}", *arguments)
        env = self.env | {"TF_WORKSPACE": workspace}
        done = self.engine.run(self.folder, *options, "-input=false", env=env)
        if not saved_by_init(data_folder) and re.search(_ASKS_FOR_WORKSPACE, done.stderr):
            # There are several, and none is called "default". It asks which to select, and any will do.
            done = self.engine.run(self.folder, *options, "-input=true", env=env | {"TF_INPUT": None}, stdin="1\n")
        if not saved_by_init(data_folder):
            raise self._failure("init", done)

    def selected_workspace(self) -> str:
        return self._run(None, "workspace show").strip().rpartition("\n")[2]

    def workspaces(self) -> list[str] | None:
        """None for a backend that has no workspaces, such as http."""
        try:
            listing = self._run(None, "workspace list")
        except CommandFailed as error:
            if error.says("workspaces not supported"):
                return None
            raise
        return re.findall(r"^[* ] (\S+)$", listing, re.MULTILINE)

    def pull(self, workspace: str) -> PulledState:
        with tempfile.TemporaryFile() as file:
            self._run(workspace, "state pull", stdout=file)
            try:
                state = read_state(file)
            except ValueError:
                problem = f"`{self.engine.name} state pull` printed something other than state"
                raise TerraformError(f"{problem}; if it is a wrapper, pass --engine with the real program") from None
        if state.format != 4:
            raise TerraformError(f"the state has format {state.format}: pass --engine with version 0.12 or later")
        return state

    def output(self, workspace: str, arguments: Sequence[str]) -> str:
        return self._run(workspace, "output", *arguments)

    def change(self, workspace: str, command: Sequence[str], *options: str) -> None:
        # The engine's own backup would be a world-readable copy of state inside the repository.
        action, *arguments = command
        options = "-lock=true", *self.lock_timeout, f"-backup={os.devnull}", *options
        self._run(workspace, f"state {action}", *options, *arguments, writes_state=True)

    def _run(self, workspace: str | None, command: str, *arguments: str, **how: Any) -> str:
        env = self.env | ({"TF_WORKSPACE": workspace} if workspace else {})
        done = self.engine.run(self.folder, *command.split(), "-no-color", *arguments, env=env, **how)
        if done.returncode:
            raise self._failure(command, done)
        return done.stdout

    def _failure(self, command: str, done: subprocess.CompletedProcess[str]) -> CommandFailed:
        """Without stdout, which may hold state."""
        reason = without_credentials(done.stderr.strip()) or f"exit code {done.returncode}"
        for secret in self._secrets:
            reason = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", reason)
        return CommandFailed(f"`{self.engine.name} {command}` failed:\n\n{reason}")


def merged(commands: Sequence[Command]) -> list[list[str]]:
    """Joins removals, so that state is locked and written as few times as can be."""
    joined: list[list[str]] = []
    length = 0
    for command in commands:
        length += len(command[-1]) + 3
        if joined and joined[-1][0] == command[0] == "rm" and length < _LONGEST_COMMAND:
            joined[-1].append(command[-1])
        else:
            joined.append(list(command))
            length = len(command[-1])
    return joined
