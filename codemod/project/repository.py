"""Finds the modules under the given paths, and the callers that the enclosing repository holds."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from codemod.lazy import cached_property
from codemod.project import git_index
from codemod.project.files import STACK_FILE, UNIT_FILE, enclosing_repository, is_within, real_path
from codemod.project.ignore import GitRules
from codemod.project.walk import Folder, Listing, walk
from codemod.results import Download, Finding

if TYPE_CHECKING:
    from codemod.project.terragrunt.overlay import Overlays
    from codemod.project.terragrunt.units import TerragruntUnit

_TERRAGRUNT_FILES = frozenset([UNIT_FILE, UNIT_FILE + ".json", STACK_FILE])


class Repository:
    def __init__(
        self,
        starts: Sequence[str] = (),
        block_types: tuple[str, ...] = (),
        *,
        jobs: int | None = None,
        remote_calls: Mapping[str, Mapping[str, str]] | None = None,
    ) -> None:
        if starts:
            git_index.forget()
        self.folders: dict[str, Folder] = {}
        self.unlisted: dict[str, Finding] = {}  # the folders that cannot be read
        self.leftovers: list[str] = []  # scratch files of a run that is saving now, or was cut off
        self.fetched: dict[str, list[Download]] = {}  # modules that this run downloaded, by their caller's folder
        self._renderers: dict[str, list[Folder]] = {}  # by their own path, and by each name that they climb into
        self._tops: dict[str, str] = {}
        self._names: dict[str, set[str]] = {}
        self._rules: dict[str, GitRules] = {}
        self._all_names: set[str] = set()  # in the walked folders, where most of them repeat
        self._by_suffix: dict[str | tuple[str, ...], set[str]] = {}
        remote_calls = remote_calls or {}
        for path in [*starts, *remote_calls, *(path for calls in remote_calls.values() for path in calls.values())]:
            # A path that the user names is searched even if it is ignored.
            for start in (enclosing_repository(path), path):
                for listing in [] if start in self._rules else walk(start, self._rules, block_types, jobs):
                    self._record(listing)
        self._resolve_calls(remote_calls)
        self.terragrunt: Overlays | None = None
        if configured := [path for path, names in self._names.items() if not _TERRAGRUNT_FILES.isdisjoint(names)]:
            from codemod.project.terragrunt import overlay

            self.terragrunt = overlay.Overlays(self, configured, starts, block_types, remote_calls)
            self._resolve_calls(remote_calls)

    def _resolve_calls(self, remote_calls: Mapping[str, Mapping[str, str]]) -> None:
        for folder in self.folders.values():
            folder.remote_calls = {name: path for name, path in remote_calls.get(folder.path, {}).items() if name}
            folder.calls.update(folder.remote_calls.values())
            folder.calls = {call if call in self.folders else real_path(call) for call in folder.calls}
            folder.calls &= self.folders.keys()

    @property
    def units(self) -> list[TerragruntUnit]:
        """The Terragrunt units under the given paths, and all others that may bear on a module there."""
        return self.terragrunt.units.all if self.terragrunt else []

    def is_read_only(self, file: str) -> bool:
        """Generated code that does not name the provider. Units outside a module's group may share it."""
        return self.terragrunt is not None and file in self.terragrunt.read_only

    @cached_property
    def folders_by_module(self) -> dict[str | None, list[str]]:
        """Each walked folder, under the nearest module around it in its work tree."""
        found: dict[str | None, list[str]] = {}
        nearest: dict[str, str | None] = {}
        for path in sorted(self._rules):
            outer = None if ".git" in self._names[path] else nearest.get(path.rpartition(os.sep)[0])
            nearest[path] = path if path in self.folders else outer
            found.setdefault(nearest[path], []).append(path)
        return found

    def files_ending(self, suffix: str | tuple[str, ...], folders: Iterable[str] | None = None) -> list[str]:
        if suffix not in self._by_suffix:
            self._by_suffix[suffix] = {name for name in self._all_names if name.endswith(suffix)}
        fitting, folders = self._by_suffix[suffix], self._rules if folders is None else folders
        found = ((folder, name) for folder in folders for name in self._names[folder] & fitting)
        return [folder.removesuffix(os.sep) + os.sep + name for folder, name in found]  # quicker than os.path.join

    def _record(self, listing: Listing) -> None:
        path = listing.path
        self._names[path], self._rules[path] = listing.names, listing.rules
        self._all_names |= listing.names
        self.leftovers += listing.leftovers
        if listing.folder:
            self.folders[path] = listing.folder
            for key in (path, *listing.folder.climbs_into) if listing.folder.may_render_code else ():
                self._renderers.setdefault(key, []).append(listing.folder)
        if listing.error:
            self.unlisted[path] = listing.error

    def names_in(self, folder: str) -> set[str]:
        if folder not in self._names:
            self._names[folder] = set(os.listdir(folder) if os.access(folder, os.R_OK) else ())
        return self._names[folder]

    def possible_renderers(self, folder: str) -> Iterator[tuple[Folder, str]]:
        """The modules that may render this folder's Terraform files, each with where its path leads down."""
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
        if folder not in self._tops:
            parent = os.path.dirname(folder)
            is_inner = ".git" not in self.names_in(folder) and self.was_walked(parent) and parent != folder
            self._tops[folder] = self.top_of(parent) if is_inner else enclosing_repository(folder)
        return self._tops[folder]

    def was_walked(self, folder: str) -> bool:
        """Whether the walk listed this folder. If so, its path has no link in it."""
        return folder in self._rules

    def may_be_initialised(self, folder: Folder) -> bool:
        """Whether `terraform init` may have left its data folder for this module."""
        if elsewhere := os.environ.get("TF_DATA_DIR"):
            return os.path.isdir(os.path.join(folder.path, elsewhere))
        return ".terraform" in self.names_in(folder.path)

    def names_of_links(self, among: set[str]) -> set[str]:
        """The given names that a link, or anything else but a walked folder, has somewhere."""
        among = among & self._all_names
        entries = ((folder, name) for folder, names in self._names.items() for name in names & among)
        return {name for folder, name in entries if folder + os.sep + name not in self._rules}

    def has_anywhere(self, name: str) -> bool:
        return name in self._all_names

    def is_ignored(self, file: str) -> bool:
        """By git. So is whatever lies in a folder that was not walked."""
        rules = self._rules.get(os.path.dirname(file))
        return rules is None or rules.ignores(file)

    def groups(self, around: Iterable[Folder]) -> list[list[Folder]]:
        """The folders that are joined to these by calls or shared files."""
        neighbours: dict[str, set[str]] = {path: set() for path in self.folders}
        for folder in self.folders.values():
            shared = [os.path.dirname(path) for path in folder.laid_over if not self.is_read_only(path)]
            for other in [*folder.calls, *_link_targets(folder), *shared]:
                neighbours[folder.path].add(other)
                neighbours.setdefault(other, set()).add(folder.path)
        groups = []
        for folder in around:
            members, stack = [], [folder.path]
            while stack:
                if (member := stack.pop()) in neighbours:
                    members.append(member)
                    stack += neighbours.pop(member)
            if members:
                groups.append([self.folders[member] for member in sorted(members) if member in self.folders])
        return groups


def _link_targets(folder: Folder) -> Iterable[str]:
    return {os.path.dirname(real) for name, real in folder.files.items() if real != folder.path + os.sep + name}
