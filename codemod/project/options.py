"""What the user can choose about a migration."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import NamedTuple

from codemod.results import code_of

PATH_MODES = ("auto", "root", "keep")


class Options(NamedTuple):
    unsafe_fixes: bool = False
    assume: tuple[str, ...] = ()  # codes, and names of causes
    terraform_version: str | None = None
    paths: str = "auto"
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()  # gitignore patterns, relative to `exclude_from`
    exclude_from: str = "."
    declined: frozenset[tuple[str, str]] = frozenset()  # the `Use.key` of blocks to leave alone
    jobs: int | None = None  # None: as many as pay off
    # Calls from one repository into another: by the caller's folder and the call's name, the folder that is called.
    remote_calls: Mapping[str, Mapping[str, str]] | None = None
    raise_pins: bool = False
    vendor: bool = False
    engine: str | None = None  # that downloads remote modules for those two
    download_folder: str = ""  # where several runs share those downloads; empty: each has its own
    listed_sources: Container[str] = frozenset()  # that `bulk` raises itself, and that are never copied

    def accepts(self, cause: str) -> bool:
        """Whether the user accepts the assumptions of this cause, by its name or by its code."""
        return self.unsafe_fixes or cause in self.assume or code_of(cause) in self.assume

    def runs(self, rule: str) -> bool:
        return rule not in self.skip and (not self.only or rule in self.only)
