"""Follows a call into the listed repositories, each at its pinned version, to the modules that need the provider."""

from __future__ import annotations

import os
from collections.abc import Container
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from codemod.analysis.downloaded import needs_provider
from codemod.analysis.workspace import read_module
from codemod.archived import TEMPLATE_DIR, TEMPLATE_TYPES
from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.graph.calls import calls_of, is_local
from codemod.bulk.graph.facts import RemoteCall
from codemod.bulk.graph.joined import JoinedCode
from codemod.bulk.graph.sources import ListedModule, Sources
from codemod.bulk.listing import Listed
from codemod.bulk.releases import ReleaseHistory
from codemod.hcl.scan import HclError
from codemod.project.confinement import confined_to, may_read
from codemod.project.files import local_source
from codemod.project.repository import Repository

Chain = tuple[ListedModule, ...]


class _Contents(NamedTuple):
    needs_provider: bool
    calls: list[RemoteCall]
    template_dirs: set[str]  # the addresses that its resources or its `removed` blocks name


@dataclass
class Closure:
    """All that `init` downloads for one call, as far as it is listed."""

    folder: str = ""  # of the called module
    code: JoinedCode = field(default_factory=JoinedCode)
    users: dict[str, list[str]] = field(default_factory=dict)  # the modules that need the provider, by their top
    template_dirs: set[str] = field(default_factory=set)
    obstacles: list[tuple[Chain, str]] = field(default_factory=list)  # each with why it was not read, if it was not

    @property
    def is_free(self) -> bool:
        return not self.obstacles

    def join(self, code: JoinedCode, top: str, call: RemoteCall) -> None:
        """Adds it to `code`, as what a call in the repository at `top` leads to."""
        if self.folder:
            code.add(self.code)
            code.add_call(call.folder_in(top), call.name, self.folder)


class Dependencies:
    def __init__(self, sources: Sources, scratch: str, unread: Container[Listed]) -> None:
        """`unread` could not be cloned. A second try could hang, and with it each of its callers."""
        self.sources, self._scratch, self._unread = sources, scratch, unread
        self._histories: dict[Listed, ReleaseHistory] = {}
        self.entries: dict[str, Listed] = {}  # by the top of each release that was read
        self._closures: dict[ListedModule, Closure] = {}

    def history(self, entry: Listed) -> ReleaseHistory:
        if entry in self._unread:
            raise RepositoryFailure("it cannot be cloned")
        if entry not in self._histories:
            self._histories[entry] = ReleaseHistory(entry, self._scratch)
        return self._histories[entry]

    def closure(self, module: ListedModule) -> Closure:
        if module not in self._closures:
            found = Closure()
            found.folder = self._enter(found, (module,), set())
            self._closures[module] = found
        return self._closures[module]

    def _enter(self, found: Closure, chain: Chain, seen: set[str]) -> str:
        """Returns the folder of the chain's last module."""
        try:
            history = self.history(chain[-1].entry)
            top = history.checkout(history.commit_for(chain[-1]))
        except RepositoryFailure as failure:
            found.obstacles.append((chain, str(failure)))
            return ""
        found.code.names[top], self.entries[top] = history.entry.name, history.entry
        folders = [os.path.realpath(os.path.join(top, chain[-1].folder))]
        for folder in folders:
            if folder in seen:
                continue
            seen.add(folder)
            if (contents := _read(folder, top)) is None:
                found.obstacles.append((chain, "the module's code is missing there, or does not parse"))
                folders[0] = folders[0] if folder != folders[0] else ""
                continue
            found.template_dirs |= contents.template_dirs
            if contents.needs_provider:
                found.obstacles.append((chain, ""))
                found.users.setdefault(top, []).append(folder)
            for call in contents.calls:
                if is_local(call):
                    folders.append(os.path.realpath(local_source(folder, call.source) or folder))
                elif (module := self.sources.find(call)) and (target := self._enter(found, (*chain, module), seen)):
                    found.code.add_call(folder, call.name, target)
        return folders[0]


@cache
def _read(folder: str, top: str) -> _Contents | None:
    with confined_to(top):
        try:
            if not may_read(folder):
                return None
            module = read_module(Repository(), folder, TEMPLATE_TYPES)
            damage = (file.searchable[part.start : part.end] for file in module.files for part in file.damage)
            if module.folder.errors or any("source" in text for text in damage):
                return None
            is_user = module.folder.mentions_provider and needs_provider(folder)
            folders = {".".join(block.address) for block in module.blocks("resource", TEMPLATE_DIR)}
            folders |= {gone.text for block in module.blocks("removed") if (gone := block.get("from"))}
            return _Contents(is_user, list(calls_of(module, top)), folders)
        except (OSError, HclError, RecursionError):
            return None


def reason(closure: Closure) -> str:
    """A phrase to follow the name of the called repository."""
    chain, problem = min(closure.obstacles, key=lambda obstacle: (bool(obstacle[1]), len(obstacle[0])))
    steps = [_at(chain[0]), *(f"which calls {module.entry.name} {_at(module)}" for module in chain[1:])]
    return ", ".join([*steps, f"which was not read: {problem}" if problem else "which uses the provider"])


def _at(module: ListedModule) -> str:
    return "at " + (module.pin or ("its newest release" if module.is_registry else "its default branch"))
