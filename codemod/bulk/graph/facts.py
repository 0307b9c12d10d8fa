"""What a record says of a repository's place in the fleet. Paths start from the top of the repository."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from codemod.report.summary import plural


class RemoteCall(NamedTuple):
    """A module call, or a Terragrunt unit, whose source is not a local path."""

    source: str  # without credentials
    version: str = ""
    module: str = ""  # the caller's folder
    name: str = ""  # empty for a unit
    path: str = ""  # with `line`, where the pin is written
    line: int = 0
    is_excluded: bool = False

    def folder_in(self, top: str) -> str:
        return os.path.normpath(os.path.join(top, self.module))

    @property
    def address(self) -> str:
        return f"module.{self.name}" if self.name else "terraform.source"


class WaitingCall(NamedTuple):
    """A call through which the repository still needs the provider."""

    module: str
    address: str
    path: str
    line: int
    chain: list[str]  # listed repositories: the one that it calls, down to one that uses the provider
    is_pinned: bool  # a merge alone does not reach it
    reason: str


class RaisedPin(NamedTuple):
    module: str
    address: str
    path: str
    line: int
    repository: str
    old: str
    new: str
    commits: list[str]  # the newest of those that the move brings, each as its short hash and subject
    commit_count: int
    destroys_folder: bool = False  # a template_dir goes without a `removed` block
    lock_entries: Sequence[str] = ()  # what the caller's lock file lacks for the new release, each as a phrase

    @property
    def sentence(self) -> str:
        commits = plural(self.commit_count, "commit")
        return f"{self.address} takes {self.repository} at {self.new}, from {self.old}, which brings {commits}"


def distinct(pins: Iterable[RaisedPin]) -> list[RaisedPin]:
    """One for each place that changes: several modules may share a file."""
    return list({(pin.path, pin.line, pin.address): pin for pin in pins}.values())


class CallerRisk(NamedTuple):
    """What migrating a library's block does to a caller in another repository. It holds names, and never a value."""

    library: str
    block: str
    code: str
    message: str
    cause: str = ""  # older releases stored none

    @property
    def sentence(self) -> str:
        return f"{self.cause or self.code}, {self.block} of {self.library}: {self.message}"
