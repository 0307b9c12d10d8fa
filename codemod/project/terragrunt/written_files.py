"""The files that a unit's `generate` and `remote_state` settings write, and what becomes of a file of that name."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from codemod.hcl.nodes import Block, Node
from codemod.project.terragrunt.config import Config, Generate
from codemod.project.terragrunt.values import Missing, Unknown, member


class WrittenFile(NamedTuple):
    """One `generate`, as a block or as a value."""

    place: Node
    config: Config
    arguments: object = None  # of one that is a value

    @property
    def block(self) -> Block | None:
        return self.place if isinstance(self.place, Block) else None

    def get(self, argument: str) -> object:
        """The value of an argument, or None if it is not set."""
        if self.block:
            return self.config.value(self.block.get(argument))
        value = member(self.arguments, argument)
        return None if isinstance(value, Missing) else value

    @property
    def name(self) -> str:
        """The path of the file. Empty if only a run can tell."""
        path = self.get("path")
        return path.removeprefix("./") if isinstance(path, str) else ""

    @property
    def is_disabled(self) -> bool:
        return self.get("disable") in (True, "true")

    @property
    def keeps_an_existing_file(self) -> bool:
        return self.get("if_exists") == "skip"

    @property
    def may_replace_a_file(self) -> bool:
        """Whether it may overwrite or delete a checked-in file. The `_terragrunt` variants touch none."""
        if not self.is_disabled and _may_be(self.get("if_exists"), "overwrite"):
            return True
        return self.get("disable") not in (None, False, "false") and _may_be(self.get("if_disabled"), "remove")


def _may_be(value: object, wanted: str) -> bool:
    return isinstance(value, Unknown) or value == wanted


def generated_files(config: Config) -> Iterator[WrittenFile]:
    for generate in config.generates.values():
        if isinstance(generate, Generate):
            yield WrittenFile(*generate)
        else:
            yield WrittenFile(next(config.settings("generate")).node, config, generate)


def backend_file(config: Config) -> Iterator[WrittenFile]:
    """The file that `remote_state` writes, if any."""
    for setting in config.settings("generate", inside="remote_state"):
        yield WrittenFile(setting.node, config, setting.value)
        return
    for setting in config.settings("remote_state"):
        if isinstance(arguments := member(setting.value, "generate"), Mapping):
            yield WrittenFile(setting.node, config, arguments)
        return
