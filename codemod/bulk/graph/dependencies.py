"""Follows a call into the listed repositories, each at its pinned version, to the modules that need the provider."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from codemod.bulk.graph.joined import JoinedCode
from codemod.bulk.graph.sources import ListedModule, Sources
from codemod.bulk.listing import Listed
from codemod.bulk.releases import ListedCatalog
from codemod.project.confinement import confined_to, may_read
from codemod.project.files import local_source
from codemod.remote.calls import Contents, NotRead, contents_of_folder


@dataclass(eq=False)
class PinnedModule:
    """A listed module at one version, with the local modules that it calls."""

    module: ListedModule
    commit: str = ""
    top: str = ""  # the checkout of that commit
    folder: str = ""  # empty if the module could not be read
    problem: str = ""  # why it, or one of its local modules, was not read
    users: list[str] = field(default_factory=list)  # the folders that use the provider
    calls: list[tuple[str, str, ListedModule]] = field(default_factory=list)  # caller's folder, call's name, target
    unlisted: list[str] = field(default_factory=list)  # the sources of the calls that leave the list


class Closure:
    """All that `init` downloads for one call, as far as it is listed."""

    def __init__(self, callers: dict[PinnedModule, PinnedModule | None]) -> None:
        """`callers` has each module, nearest first, with the one through which it was reached."""
        self._callers = callers
        self.modules = list(callers)
        self.obstacles = [pinned for pinned in callers if pinned.users or pinned.problem]

    @property
    def is_free(self) -> bool:
        return not self.obstacles

    @cached_property
    def longest_chain(self) -> list[str]:
        """The names of the repositories from the called one down to the farthest that is not free."""
        return [module.entry.name for module in self._chain(self.obstacles[-1])]

    @property
    def reason(self) -> str:
        """Why it is not free: a phrase to follow the name of the called repository."""
        nearest = next((pinned for pinned in self.obstacles if pinned.users), self.obstacles[0])
        first, *below = self._chain(nearest)
        steps = [_at(first), *(f"which calls {module.entry.name} {_at(module)}" for module in below)]
        ending = "which uses the provider" if nearest.users else f"which was not read: {nearest.problem}"
        return ", ".join([*steps, ending])

    def _chain(self, last: PinnedModule) -> list[ListedModule]:
        chain = [last]
        while caller := self._callers[chain[-1]]:
            chain.append(caller)
        return [pinned.module for pinned in reversed(chain)]


class Dependencies:
    def __init__(self, sources: Sources, scratch: str, unread: Container[Listed]) -> None:
        self.catalog = ListedCatalog(sources, scratch, unread)
        self.history = self.catalog.history
        self._pinned: dict[ListedModule, PinnedModule] = {}
        self._below: dict[PinnedModule, list[PinnedModule]] = {}
        self._closures: dict[ListedModule, Closure] = {}

    def pinned(self, module: ListedModule) -> PinnedModule:
        if module not in self._pinned:
            self._pinned[module] = self._read(module)
        return self._pinned[module]

    def closure(self, module: ListedModule) -> Closure:
        if module not in self._closures:
            self._closures[module] = Closure(self._reach([self.pinned(module)]))
        return self._closures[module]

    def join(self, code: JoinedCode, calls: list[tuple[str, str, ListedModule]]) -> list[PinnedModule]:
        """Adds the calls to `code`, with all that they lead to. Returns those modules."""
        reached = list(self._reach([self.pinned(module) for _, _, module in calls]))
        code.names |= {pinned.top: pinned.module.entry.name for pinned in reached if pinned.top}
        for caller, name, module in [*calls, *(call for pinned in reached for call in pinned.calls)]:
            if target := self._pinned[module].folder:
                code.add_call(caller, name, target)
        return reached

    def _reach(self, starts: list[PinnedModule]) -> dict[PinnedModule, PinnedModule | None]:
        callers: dict[PinnedModule, PinnedModule | None] = dict.fromkeys(starts)
        queue = list(callers)
        for caller in queue:
            if caller not in self._below:
                self._below[caller] = [self.pinned(module) for _, _, module in caller.calls]
            for called in self._below[caller]:
                if called not in callers:
                    callers[called] = caller
                    queue.append(called)
        return callers

    def _read(self, module: ListedModule) -> PinnedModule:
        found = PinnedModule(module)
        try:
            history = self.history(module.entry)
            found.commit = history.commit_for(module)
            found.top = history.checkout(found.commit)
        except NotRead as failure:
            found.problem = str(failure)
            return found
        for folder, contents in _local_modules(os.path.realpath(os.path.join(found.top, module.folder)), found.top):
            if contents is None:
                found.problem = "the module's code is missing there, or does not parse"
                continue
            found.folder = found.folder or folder
            if contents.needs_provider:
                found.users.append(folder)
            for call in (call for call in contents.calls if not call.is_local):
                if listed := self.catalog.listed(call):
                    found.calls.append((folder, call.name, listed))
                else:
                    found.unlisted.append(call.public_source)
        return found


def _local_modules(start: str, top: str) -> Iterator[tuple[str, Contents | None]]:
    """A module, and those that it calls by a local path. None stands for one that cannot be read."""
    folders = [start]
    for folder in folders:
        contents = None
        with confined_to(top), suppress(NotRead):
            contents = contents_of_folder(folder) if may_read(folder) else None
        yield folder, contents
        for call in contents.calls if contents else ():
            if (path := local_source(folder, call.source)) and (called := os.path.realpath(path)) not in folders:
                folders.append(called)


def _at(module: ListedModule) -> str:
    return "at " + (module.pin or ("its newest release" if module.is_registry else "its default branch"))
