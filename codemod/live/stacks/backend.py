"""A stack's state, read and changed through the engine alone."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from codemod.live.stacks.state_file import Entry, PulledState, parse_state
from codemod.programs.terraform import Terraform, TerraformError
from codemod.project.redact import without_credentials

_BUILT_IN_PROVIDER = "terraform.io/builtin/terraform"
_LONGEST_COMMAND = 24_000  # Windows allows 32,767 characters

Command = tuple[str, ...]


class CommandFailed(TerraformError):
    """The engine ran, and refused."""


def quiet_environment() -> dict[str, str | None]:
    """Unsets what would log state, or add options such as -migrate-state and -target to our commands."""
    commands = ("", "_init", "_get", "_plan", "_show")
    return dict.fromkeys(
        [f"TF_CLI_ARGS{command}" for command in commands] + [name for name in os.environ if name.startswith("TF_LOG")]
    )


def removal(entries: Sequence[Entry]) -> list[Command]:
    """`state rm` cannot remove an entry without instances. Under the built-in provider it needs no download."""
    commands: list[Command] = [("rm", entry.address) for entry in entries if entry.instances]
    providers = dict.fromkeys(entry.provider for entry in entries if not entry.instances)
    return commands + [("replace-provider", "-auto-approve", provider, _BUILT_IN_PROVIDER) for provider in providers]


class Backend:
    def __init__(self, engine: Terraform, folder: str, env: dict[str, str]) -> None:
        self.engine, self.folder, self.env = engine, folder, env

    def _run(self, workspace: str | None, command: str, action: str, *arguments: str) -> str:
        env = quiet_environment() | self.env | ({"TF_WORKSPACE": workspace} if workspace else {})
        done = self.engine.run(self.folder, command, action, "-no-color", *arguments, env=env)
        if done.returncode:  # stdout may hold state, so it is never shown
            reason = without_credentials(done.stderr.strip()) or f"exit code {done.returncode}"
            raise CommandFailed(f"`{self.engine.name} {command} {action}` failed:\n\n{reason}")
        return done.stdout

    def selected_workspace(self) -> str:
        return self._run(None, "workspace", "show").strip().rpartition("\n")[2]

    def workspaces(self) -> list[str]:
        """Empty for a backend that has no workspaces, such as http."""
        try:
            listing = self._run(None, "workspace", "list")
        except CommandFailed as error:
            if "workspaces not supported" in str(error):
                return []
            raise
        return re.findall(r"^[* ] (\S+)$", listing, re.MULTILINE)

    def pull(self, workspace: str) -> PulledState:
        text = self._run(workspace, "state", "pull")
        try:
            return parse_state(text)
        except ValueError:
            problem = f"`{self.engine.name} state pull` printed something other than state"
            raise TerraformError(f"{problem}; if it is a wrapper, pass --engine with the real program") from None

    def change(self, workspace: str, commands: Sequence[Command]) -> None:
        # The engine's own backup would be a world-readable copy of state inside the repository.
        for action, *arguments in _merged(commands):
            self._run(workspace, "state", action, "-lock=true", f"-backup={os.devnull}", *arguments)


def _merged(commands: Sequence[Command]) -> list[list[str]]:
    """Joins removals, so that state is locked and written as few times as can be."""
    merged: list[list[str]] = []
    length = 0
    for command in commands:
        length += len(command[-1]) + 3
        if merged and merged[-1][0] == command[0] == "rm" and length < _LONGEST_COMMAND:
            merged[-1].append(command[-1])
        else:
            merged.append(list(command))
            length = len(command[-1])
    return merged
