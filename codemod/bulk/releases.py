"""The releases of the listed repositories that others pin. A source that names one is read from the listed URL.

Each is fetched once in a run, by the first worker that needs it, into the run's scratch folder.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Container
from contextlib import suppress

from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.git import Git
from codemod.bulk.graph.facts import RemoteCall
from codemod.bulk.graph.sources import ListedModule, Sources
from codemod.bulk.listing import Listed
from codemod.bulk.once import once
from codemod.project.module_source import ModuleSource
from codemod.remote.calls import Call, NotRead
from codemod.remote.history import GitHistory
from codemod.remote.releases import Catalog


class ReleaseHistory(GitHistory):
    def __init__(self, entry: Listed, scratch: str) -> None:
        super().__init__(entry.url, os.path.join(scratch, "history", entry.id))
        self.entry, self._clone = entry, Git(self.folder, entry.url)
        self._tops: dict[str, str] = {}

    def clone(self) -> dict[str, str] | str:
        with suppress(RepositoryFailure):
            refs = once(self.folder, "refs", self._clone.clone_history, if_cut_short="")
            if isinstance(refs, dict):
                return refs
        return "its history cannot be fetched"  # its own row says why; this text goes to callers

    def checkout(self, commit: str) -> str:
        """A folder with the files of a commit, to be read only. Only a release that is analysed needs one."""

        def add() -> str:
            shutil.rmtree(top := os.path.join(self.folder, commit), ignore_errors=True)
            self._clone.add_work_tree(top, commit)
            return top

        if commit not in self._tops:
            try:
                self._tops[commit] = once(self.folder, commit, add)
            except RepositoryFailure as failure:
                raise NotRead(str(failure)) from None
        return self._tops[commit]


class ListedCatalog(Catalog):
    """It follows no call that leaves the list."""

    def __init__(self, sources: Sources, scratch: str, unread: Container[Listed]) -> None:
        """`unread` could not be cloned. A second try could hang, and with it each of its callers."""
        super().__init__()
        self._sources, self._scratch, self._unread = sources, scratch, unread
        self._histories: dict[Listed, ReleaseHistory] = {}

    def history(self, entry: Listed) -> ReleaseHistory:
        if entry in self._unread:
            raise NotRead("it cannot be cloned")
        if entry not in self._histories:
            self._histories[entry] = ReleaseHistory(entry, self._scratch)
        return self._histories[entry]

    def listed(self, call: Call) -> ListedModule | None:
        return None if call.is_computed else self._sources.find(RemoteCall(call.public_source, call.version))

    def locate(self, call: Call) -> tuple[ReleaseHistory, ModuleSource] | None:
        if not (module := self.listed(call)):
            return None
        source = ModuleSource("registry" if module.is_registry else "git", module.entry.id, module.folder, module.pin)
        return self.history(module.entry), source
