"""Follows a call into the listed repositories, each at its pinned version, to the modules that need the provider."""

from __future__ import annotations

import os
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

from codemod.bulk.graph.facts import RemoteCall
from codemod.bulk.graph.joined import JoinedCode
from codemod.bulk.graph.sources import ListedModule, Sources
from codemod.bulk.listing import Listed
from codemod.bulk.releases import ListedCatalog
from codemod.project.confinement import confined_to, may_read
from codemod.project.files import local_source
from codemod.remote.calls import Contents, NotRead, contents_of_folder

Chain = tuple[ListedModule, ...]


@dataclass
class Closure:
    """All that `init` downloads for one call, as far as it is listed."""

    folder: str = ""  # of the called module
    code: JoinedCode = field(default_factory=JoinedCode)
    users: dict[str, list[str]] = field(default_factory=dict)  # the modules that need the provider, by their top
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
        self.sources, self.catalog = sources, ListedCatalog(sources, scratch, unread)
        self.history = self.catalog.history
        self.entries: dict[str, Listed] = {}  # by the top of each release that was read
        self._closures: dict[ListedModule, Closure] = {}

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
        except NotRead as failure:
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
            if contents.needs_provider:
                found.obstacles.append((chain, ""))
                found.users.setdefault(top, []).append(folder)
            for call in contents.calls:
                if call.is_local:
                    folders.append(os.path.realpath(local_source(folder, call.source) or folder))
                elif (module := self.catalog.listed(call)) and (target := self._enter(found, (*chain, module), seen)):
                    found.code.add_call(folder, call.name, target)
        return folders[0]


@cache
def _read(folder: str, top: str) -> Contents | None:
    with confined_to(top), suppress(NotRead):
        return contents_of_folder(folder) if may_read(folder) else None
    return None


def reason(closure: Closure) -> str:
    """A phrase to follow the name of the called repository."""
    chain, problem = min(closure.obstacles, key=lambda obstacle: (bool(obstacle[1]), len(obstacle[0])))
    steps = [_at(chain[0]), *(f"which calls {module.entry.name} {_at(module)}" for module in chain[1:])]
    return ", ".join([*steps, f"which was not read: {problem}" if problem else "which uses the provider"])


def _at(module: ListedModule) -> str:
    return "at " + (module.pin or ("its newest release" if module.is_registry else "its default branch"))
