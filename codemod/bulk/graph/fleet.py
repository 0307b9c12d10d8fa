"""The newest commit of each listed repository, as this run saw it, and who calls whom there."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from codemod.bulk.git import Git, is_checkout
from codemod.bulk.graph.calls import remote_calls, search_text
from codemod.bulk.graph.dependencies import Dependencies
from codemod.bulk.graph.facts import RemoteCall
from codemod.bulk.graph.joined import JoinedCode
from codemod.bulk.graph.sources import ListedModule, Sources
from codemod.bulk.listing import Listed
from codemod.migration.config import ConfigError
from codemod.migration.survey import Survey
from codemod.project.confinement import confined_to
from codemod.project.files import is_within
from codemod.project.options import Options

OptionsFor = Callable[[str, list[str]], Options]  # given the top of a repository, and folders in it


class Head(NamedTuple):
    commit: str  # known only if it calls a listed repository
    calls: list[RemoteCall]  # if it does not, they may have only a source
    mentions_provider: bool


class Fleet:
    def __init__(self, sources: Sources, scratch: str, shard: Collection[Listed]) -> None:
        self.sources, self.scratch, self.shard = sources, scratch, shard
        self.heads: dict[Listed, Head] = {}
        self.unread: dict[Listed, str] = {}  # why each could not be cloned
        self.dependencies = Dependencies(sources, scratch, self.unread)
        self._calls: dict[Listed, list[RemoteCall]] = {}
        self._callers: dict[Listed, dict[Listed, None]] = {}
        # Each library asks again for all of its callers, whose files stay as they are once they are cloned.
        self._calls_at_head = cache(self._list_calls_at_head)
        self._folder_at_head = cache(lambda entry, folder: _folder_in(self.code_of(entry), folder))

    def new_clone(self, entry: Listed) -> str:
        """The repository's own job takes it from here."""
        return os.path.join(self.scratch, "clones", entry.id)

    def code_of(self, entry: Listed) -> str:
        """A caller's files, which stay as they are while its own job changes its clone."""
        return os.path.join(self.scratch, "callers", entry.id)

    def clone(self, entry: Listed, options_for: OptionsFor) -> Head:
        clone = self.new_clone(entry)
        git = Git(clone, entry.url)
        git.clone(share_objects=os.path.isabs(entry.url) and not is_checkout(entry.folder))
        seen = search_text(clone)
        head = Head("", [RemoteCall(source) for source in sorted(seen.sources)], seen.mentions_provider)
        if not seen.is_complete or any(map(self.sources.find, head.calls)):
            with confined_to(clone):
                try:
                    survey = Survey([clone], lambda targets: options_for(clone, targets))
                except ConfigError:  # which fails its own job. It is a caller all the same
                    survey = Survey([clone], lambda _: Options(jobs=1))
                scopes = [plan.scope for plan in survey.plans]
                folders = scopes[0].repository.folders.values()
                head = Head("", remote_calls(scopes, clone), any(folder.mentions_provider for folder in folders))
        if any(map(self.sources.find, head.calls)):
            head = head._replace(commit=git.head())
            without_git = shutil.ignore_patterns(".git")
            shutil.copytree(clone, self.code_of(entry), symlinks=True, ignore=without_git, copy_function=_link_or_copy)
            os.mkdir(os.path.join(self.code_of(entry), ".git"))  # marks the top of the repository
        if entry not in self.shard:
            shutil.rmtree(clone)
        return head

    def note_calls(self, entry: Listed, calls: list[RemoteCall]) -> None:
        """From a record or a clone. The later word holds."""
        for _, module in self.listed_calls(entry):
            self._callers[module.entry].pop(entry, None)
        self._calls[entry] = calls
        for _, module in self.listed_calls(entry):
            self._callers.setdefault(module.entry, {})[entry] = None

    def listed_calls(self, entry: Listed) -> Iterator[tuple[RemoteCall, ListedModule]]:
        return ((call, module) for call in self._calls.get(entry, []) if (module := self.sources.find(call)))

    def calls_that_need_the_provider(self, entry: Listed) -> list[tuple[RemoteCall, ListedModule]]:
        calls = ((call, module) for call, module in self.listed_calls(entry) if not call.is_excluded)
        return [(call, module) for call, module in calls if not self.dependencies.closure(module).is_free]

    def unlisted(self, calls: Iterable[RemoteCall]) -> list[RemoteCall]:
        return [call for call in calls if not call.is_excluded and not self.sources.find(call)]

    def names_called_by(self, entry: Listed) -> list[str]:
        return sorted({module.entry.name for call, module in self.listed_calls(entry) if not call.is_excluded})

    def callers(self, libraries: Iterable[Listed]) -> list[Listed]:
        """Directly or not, and at any version: each will take the next release some day."""
        found: dict[Listed, None] = {}
        stack = list(libraries)
        while stack:
            new = [caller for caller in self._callers.get(stack.pop(), ()) if caller not in found]
            found |= dict.fromkeys(new)
            stack += new
        return sorted(found)

    def commits_of_callers(self, library: Listed) -> dict[str, str]:
        """For those that were cloned in this run."""
        return {caller.name: self.heads[caller].commit for caller in self.callers([library]) if caller in self.heads}

    def unread_callers(self, library: Listed, earlier: Container[str]) -> list[str]:
        """`earlier` names the callers of an earlier run."""
        callers = [*self.callers([library]), *(entry for entry in self.unread if entry.name in earlier)]
        return [caller.name for caller in callers if caller not in self.heads]

    def with_callers(self, library: Listed, clone: str) -> JoinedCode:
        """Each caller at its newest commit, as if it took the newest commit of what it calls."""
        callers = self.callers([library])
        code = JoinedCode({clone: library.name} | {self.code_of(caller): caller.name for caller in callers})
        joined = set(callers)
        for caller in callers:
            for folder, name, module in self._calls_at_head(caller):
                if module.entry == library:
                    target = _folder_in(clone, module.folder)
                else:
                    target = self._folder_at_head(module.entry, module.folder) if module.entry in joined else ""
                if target:
                    code.add_call(folder, name, target)
        return code

    def _list_calls_at_head(self, caller: Listed) -> list[tuple[str, str, ListedModule]]:
        top = self.code_of(caller)
        return [(call.folder_in(top), call.name, module) for call, module in self.listed_calls(caller)]


def _folder_in(top: str, folder: str) -> str:
    """Empty if there is no such folder, or it leads outside."""
    path = os.path.realpath(os.path.join(top, folder))
    return path if is_within(path, top) and os.path.isdir(path) else ""


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)
