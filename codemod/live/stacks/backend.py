"""A stack's state, read and changed through the engine alone."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from codemod.archived import TEMPLATE_TYPES
from codemod.hcl.nodes import Address
from codemod.hcl.template import quote
from codemod.programs.terraform import Terraform, TerraformError
from codemod.project.redact import without_credentials

# provider["registry.terraform.io/hashicorp/template"].alias, or provider.template.alias in Terraform 0.12.
_PROVIDER = re.compile(r'(?:^|\.)provider(?:\["([^"]*/template)"\]|\.template(?![\w-]))')
_KEY = re.compile(r'\[(?:"(?:\\.|[^"\\])*"|[^]"])*\]')
_BUILT_IN_PROVIDER = "terraform.io/builtin/terraform"
_LONGEST_COMMAND = 24_000  # Windows allows 32,767 characters

Command = tuple[str, ...]


class Entry(NamedTuple):
    """A resource or data source of the template provider in state."""

    address: str
    instances: list[str]  # their addresses. Older releases leave an entry with none where count is 0
    provider: str  # empty from Terraform 0.12, which has no provider addresses
    resource: dict[str, Any]  # as state records it

    @property
    def block(self) -> Address:
        return without_keys(self.address)

    @property
    def module(self) -> str:
        return str(self.resource.get("module", ""))

    @property
    def values(self) -> dict[str | int | None, dict[str, Any]]:
        """The attributes of each instance, by its key."""
        current = (instance for instance in self.resource.get("instances") or [] if not instance.get("deposed"))
        return {instance.get("index_key"): instance.get("attributes") or {} for instance in current}


class PulledState(NamedTuple):
    text: str  # empty if the workspace has no state
    entries: list[Entry]
    is_used: bool = False  # it has a resource or an output


class CommandFailed(TerraformError):
    """The engine ran, and refused."""


def without_keys(address: str) -> Address:
    """The block that an instance comes from: module.a["x"].b.c[0] gives ("module", "a", "b", "c")."""
    return tuple(name.strip() for name in _KEY.sub("", address).split(".") if name)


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
        if not text.strip():
            return PulledState("", [])
        try:
            state = json.loads(text)
            if state["version"] != 4:
                raise TerraformError(
                    f"the state has format {state['version']}: pass --engine with version 0.12 or later"
                )
            resources = state.get("resources") or []
            return PulledState(text, list(_entries(resources)), bool(resources or state.get("outputs")))
        except (ValueError, LookupError, TypeError, AttributeError):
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


def _entries(resources: list[dict[str, Any]]) -> Iterator[Entry]:
    for resource in resources:
        instances = resource.get("instances") or []
        # OpenTofu records the provider on each instance when the provider block has for_each.
        recorded = resource.get("provider") or next((instance.get("provider", "") for instance in instances), "")
        if resource["type"] in TEMPLATE_TYPES and (provider := _PROVIDER.search(recorded)):
            parts = [resource.get("module"), resource["mode"] == "data" and "data", resource["type"], resource["name"]]
            address = ".".join(filter(None, parts))
            keys = dict.fromkeys(instance.get("index_key") for instance in instances)
            yield Entry(address, [address + index(key) for key in keys], provider[1] or "", resource)


def index(key: str | int | None) -> str:
    return "" if key is None else f"[{quote(key) if isinstance(key, str) else key}]"
