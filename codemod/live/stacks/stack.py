"""A stack: one state, with all that it takes to plan it."""

from __future__ import annotations

import os
import re
import shlex
from typing import NamedTuple

from codemod.project.files import enclosing_repository, relative
from codemod.project.redact import without_credentials

DATA_FOLDER = ".terraform"
LOCAL_STATE = ("terraform.tfstate", "terraform.tfstate.d")

_CHANGES_SOURCES = ("--raise-pins", "--vendor")
_SECRET_NAME = r"(?i)password|secret(?!_suffix)|token|credentials$|(access|private|encryption|customer)_key|conn_str"


class Root(NamedTuple):
    """A folder in which the user runs the engine or Terragrunt."""

    path: str
    is_unit: bool  # of Terragrunt

    @property
    def name(self) -> str:
        return relative(self.path, ".")

    @property
    def top(self) -> str:
        return enclosing_repository(self.path)

    def stack_name(self, label: str = "") -> str:
        """Such as live/network:prod. It is the same from whichever folder codemod is run."""
        top = self.top
        if self.path == top:
            return label or os.path.basename(top)
        return ":".join(filter(None, [relative(self.path, top), label]))


class Stack(NamedTuple):
    name: str
    root: Root
    backend_config: tuple[str, ...] = ()  # as for `init`: KEY=VALUE, or the full path of a file
    var_files: tuple[str, ...] = ()  # {workspace} in a path stands for each workspace's name
    workspace: str = ""  # empty: each workspace
    engine: str = ""  # empty: chosen from the version files, the code and state
    env: tuple[tuple[str, str], ...] = ()
    workspace_var_files: tuple[tuple[str, str], ...] = ()  # a workspace's name (none: each of these), and its file
    data_folder: str = ""  # where an `init` of the user's may have left backend settings, modules and providers
    problem: str = ""  # why it cannot be run, and what to do
    is_only: bool = True  # its root module has no other stack
    ambiguity: str = ""  # why its var files are not known. Its state can still be read
    follows_init: bool = True  # what the user's last `init` saved is about this stack
    is_default: bool = True  # the engine reaches it with no options but the command line's, so --apply needs no --stack
    workspace_patterns: tuple[str, ...] = ()  # of the workspaces that --stack selects
    other_than: tuple[str, ...] = ()  # it only stands for the workspaces in use beside these, which other stacks have
    has_workspaces: bool = False  # beside the default one. Only a connection can tell

    def title(self, workspace: str) -> str:
        """The name of one of its workspaces, as reports show it and as --stack takes it."""
        is_whole = workspace in ("", self.workspace) or (workspace == "default" and not self.has_workspaces)
        return self.name if is_whole else f"{self.name}@{workspace}"


class StackSettings(NamedTuple):
    """What the command line says about stacks."""

    names: tuple[str, ...] = ()  # the patterns of --stack
    engine: str | None = None
    backend_config: tuple[str, ...] = ()
    var_files: tuple[str, ...] = ()
    migration_options: tuple[str, ...] = ()  # such as --assume T906, as typed

    def next_command(self, command: str, stack: Stack | None = None, *flags: str, workspace: str = "") -> str:
        """A codemod command to suggest, with those of the user's options that it takes.

        It is narrowed to `stack`, and to one of its workspaces if that is given.
        """
        words = ["codemod", command, *flags]
        if command in ("apply", "check", "rehearse"):
            # `check` only reads the repository.
            words += (word for word in self.migration_options if command != "check" or word not in _CHANGES_SOURCES)
        is_live = command not in ("apply", "check")
        if self.engine and (is_live or any(word in _CHANGES_SOURCES for word in words)):
            words += ["--engine", self.engine]
        if is_live:
            words += (word for value in self.backend_config for word in ("--backend-config", without_secret(value)))
            words += (word for path in self.var_files for word in ("--var-file", path))
            if stack:
                words += self._selection(stack, workspace, is_writing="--apply" in flags)
        return shlex.join(words)

    def _selection(self, stack: Stack, workspace: str, *, is_writing: bool) -> list[str]:
        folder = stack.root.name
        path = [] if folder == "." else [f"./{folder}" if folder.startswith("-") else folder]
        title = stack.title(workspace)
        is_narrowed = stack.is_only or (self.backend_config and not self.names)
        if title == stack.name and is_narrowed and ((stack.is_default and not stack.workspace) or not is_writing):
            return path
        return ["--stack", title, *path]


def is_secret(name: str) -> bool:
    """Of a backend's setting or an environment variable."""
    return bool(re.search(_SECRET_NAME, name))


def without_secret(setting: str) -> str:
    """KEY=VALUE as it may be printed."""
    key, equals, _ = setting.partition("=")
    return f"{key}=***" if equals and is_secret(key) else without_credentials(setting)


def located(value: str, folder: str) -> str:
    """A value of -backend-config or -var-file that holds from any folder."""
    return value if "=" in value else os.path.normpath(os.path.join(folder, value))


def data_folder(folder: str) -> str:
    return os.path.join(folder, os.environ.get("TF_DATA_DIR") or DATA_FOLDER)
