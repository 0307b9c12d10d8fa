"""A stack: one state, with all that it takes to plan it."""

from __future__ import annotations

import os
import shlex
from typing import NamedTuple

from codemod.project.files import enclosing_repository, relative

DATA_FOLDER = ".terraform"
LOCAL_STATE = ("terraform.tfstate", "terraform.tfstate.d")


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


class Stack(NamedTuple):
    name: str
    root: Root
    backend_config: tuple[str, ...] = ()  # as for `init`: KEY=VALUE, or the full path of a file
    var_files: tuple[str, ...] = ()  # {workspace} in a path stands for each workspace's name
    workspace: str = ""  # empty: each workspace
    engine: str = ""  # empty: chosen from the version files, the code and state
    env: tuple[tuple[str, str], ...] = ()
    workspace_var_files: tuple[tuple[str, str], ...] = ()  # a workspace's name, and a file that is named after it
    data_folder: str = ""  # where an `init` of the user's may have left backend settings, modules and providers
    problem: str = ""  # why it cannot be run, and what to do
    is_only: bool = True  # its root module has no other stack

    def title(self, workspace: str) -> str:
        """The name of one of its workspaces, as reports show it and as --stack takes it."""
        return self.name if workspace in ("", "default", self.workspace) else f"{self.name}@{workspace}"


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
            words += self.migration_options
        if command not in ("apply", "check"):
            words += ["--engine", self.engine] if self.engine else []
            words += (word for value in self.backend_config for word in ("--backend-config", value))
            words += (word for path in self.var_files for word in ("--var-file", path))
            if stack and stack.root.name != ".":
                words.append(stack.root.name)
        return shlex.join(words)


def data_folder(folder: str) -> str:
    return os.path.join(folder, os.environ.get("TF_DATA_DIR") or DATA_FOLDER)
