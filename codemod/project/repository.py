"""Finds the modules under the given paths, and the callers that the enclosing repository holds."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator, Sequence

from codemod.project import git_index
from codemod.project.files import (
    CODE_SUFFIXES,
    enclosing_repository,
    is_within,
    real_path,
    unreadable,
)
from codemod.project.ignore import GitRules, Patterns
from codemod.project.options import Options
from codemod.project.walk import Folder, Listing, walk
from codemod.results import Finding


class Repository:
    def __init__(self, paths: Sequence[str], options: Options) -> None:
        git_index.forget()
        self.folders: dict[str, Folder] = {}
        self.scope: list[str] = []
        self.errors: list[Finding] = []
        self.leftovers: list[str] = []  # scratch files of a run that is saving now, or was cut off
        self._renderers: dict[str, list[Folder]] = {}  # by their own path, and by each name that they climb into
        self.templates: set[str] = set()  # the files of the group being planned that another module renders
        self._tops: dict[str, str] = {}
        self._names: dict[str, set[str]] = {}
        self._rules: dict[str, GitRules] = {}
        self._excluded = Patterns(os.path.realpath(options.exclude_from), options.exclude)
        self._shallow: set[str] = set()
        for path in paths:
            self._add_path(path)
        for path in [*self.scope, *self._shallow]:
            # A path that the user names is searched even if it is ignored.
            for start in (enclosing_repository(path), path):
                for listing in [] if start in self._rules else walk(start, self._rules, options.jobs):
                    self._record(listing)

    def _add_path(self, path: str) -> None:
        try:
            if stat.S_ISDIR(os.stat(path).st_mode):
                self.scope.append(os.path.realpath(path))
            elif os.path.isdir(linked := real_path(path)):
                self.scope.append(linked)
            else:
                self._shallow.add(os.path.realpath(os.path.dirname(path)))
        except OSError as error:
            self.errors.append(unreadable(error))

    def _record(self, listing: Listing) -> None:
        path = listing.path
        self._names[path], self._rules[path] = listing.names, listing.rules
        self.leftovers += listing.leftovers
        if listing.folder:
            self.folders[path] = listing.folder
            for key in (path, *listing.folder.climbs_into) if listing.folder.may_render_code else ():
                self._renderers.setdefault(key, []).append(listing.folder)
        if listing.error and self.in_scope(path):
            self.errors.append(listing.error)

    def names_in(self, folder: str) -> set[str]:
        if folder not in self._names:
            self._names[folder] = set(os.listdir(folder) if os.access(folder, os.R_OK) else ())
        return self._names[folder]

    def possible_renderers(self, folder: str) -> Iterator[tuple[Folder, str]]:
        """Those that may take this folder's Terraform files for templates, each with where its path leads down."""
        top = self.top_of(folder) if self._renderers else folder
        while folder != top and is_within(folder, top):
            parent, name = os.path.split(folder)
            for other in self._renderers.get(parent, []) + self._renderers.get(name, []):
                if is_within(other.path, parent) and not is_within(other.path, folder):
                    yield other, folder
            folder = parent

    def files_under(self, folder: str) -> Iterator[str]:
        for name in self._names.get(folder, ()):
            path = os.path.join(folder, name)
            yield from self.files_under(path) if self.was_walked(path) else [path]

    def top_of(self, folder: str) -> str:
        """`enclosing_repository`, with fewer questions to the disk."""
        parent = os.path.dirname(folder)
        if ".git" not in self.names_in(folder) and self.was_walked(parent) and parent != folder:
            return self.top_of(parent)
        if folder not in self._tops:
            self._tops[folder] = enclosing_repository(folder)
        return self._tops[folder]

    def was_walked(self, folder: str) -> bool:
        """If so, the path has no link in it."""
        return folder in self._rules

    def has_anywhere(self, name: str) -> bool:
        return any(name in names for names in self._names.values())

    def in_scope(self, folder: str) -> bool:
        """Whether the user asked for this folder. A file argument stands for its folder and that folder's tests."""
        named = folder.removesuffix(os.sep + "tests") in self._shallow or folder in self._shallow
        asked = named or any(is_within(folder, path) for path in self.scope)
        return asked and not self._excluded.verdict(folder, is_folder=True)

    def is_ignored(self, file: str) -> bool:
        rules = self._rules.get(os.path.dirname(file))
        if rules is None or file in self.templates:
            return True
        return rules.ignores(file) or bool(self._excluded.verdict(file, is_folder=False))

    def may_write(self, file: str) -> bool:
        folder = os.path.dirname(file)
        is_template = not file.endswith(CODE_SUFFIXES)
        asked = self.in_scope(folder) or (is_template and any(is_within(folder, path) for path in self._shallow))
        return asked and not self.is_ignored(file)

    def groups(self) -> list[list[Folder]]:
        """Folders joined by calls or shared files, where at least one in scope may use the provider."""
        neighbours: dict[str, set[str]] = {path: set() for path in self.folders}
        for folder in self.folders.values():
            folder.calls = {call if call in neighbours else real_path(call) for call in folder.calls}
            folder.calls &= neighbours.keys()
            for other in [*folder.calls, *_link_targets(folder)]:
                neighbours[folder.path].add(other)
                neighbours.setdefault(other, set()).add(folder.path)
        groups = []
        for path in sorted(self.folders):
            folder = self.folders[path]
            if path in neighbours and (folder.mentions_provider or folder.errors) and self.in_scope(path):
                members, stack = [], [path]
                while stack:
                    member = stack.pop()
                    if member in neighbours:
                        members.append(member)
                        stack += neighbours.pop(member)
                groups.append([self.folders[member] for member in sorted(members) if member in self.folders])
        return groups


def _link_targets(folder: Folder) -> Iterable[str]:
    return {os.path.dirname(real) for name, real in folder.files.items() if real != folder.path + os.sep + name}
