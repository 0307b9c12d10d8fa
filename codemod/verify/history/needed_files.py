"""Chooses the files of a commit that rendering some modules may read.

A path can be computed, so the choice errs on the side of more: each module's whole folder, the code of its callers and
of all that they call, and whatever file or folder on the way there has a name that this code mentions.
"""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase

from codemod.project.files import CODE_SUFFIXES, LOCAL_SOURCE

TOP = "."

_SETTINGS_SUFFIXES = (".hcl", ".hcl.json", ".tfvars", ".tfvars.json", ".toml")
_MAY_HOLD_PATHS = (*CODE_SUFFIXES, *_SETTINGS_SUFFIXES, ".json", ".yaml", ".yml")
_MOST_LINKS = 40  # in one path
_NO_PATH = re.compile(rf'(?m){LOCAL_SOURCE}|^\s*(?:data|module|output|provider|resource|variable)\s+"[^\n{{]*')
_COMPUTED = re.compile(r'\$\{[^{}"]*\}|%[sdv]')
_PATH_PART = re.compile(r'(?<=[/"])[^/"\n]+(?=[/"])|(?<=/)[^/"\s]+|[^/"\s]+(?=/)')
# Such a path may lead anywhere: it ends above the module, or goes on from there with a computed name.
_OPEN_PATH = re.compile(
    r'\.\./?"|(?:\.\.|path\.(?:root|cwd)\})/[$%*]|dirname\(|fileset\(\s*(?:"?(?:\$\{)?path\.(?:root|cwd)\}?/?"?,|"\.?")'
)


def folder_of(name: str) -> str:
    return posixpath.dirname(name) or TOP


class NeededFiles:
    """Names are git's, from the top of the repository. `links` has the target of each symbolic link, as stored."""

    def __init__(self, names: Iterable[str], links: Mapping[str, str]) -> None:
        self._links, self._entries = links, defaultdict[str, set[str]](set)
        for name in names:
            while name != TOP and name not in self._entries[folder_of(name)]:
                self._entries[folder_of(name)].add(name)
                name = folder_of(name)
        self.chosen: set[str] = set()
        self.searched: set[str] = set()  # the chosen files in which a path matters
        self._on_the_way: set[str] = set()  # the folders of the modules and their callers, and those above them
        self._whole: set[str] = set()

    def resolve(self, name: str) -> tuple[str, list[str]]:
        """Where a path leads, and the links on its way."""
        place, parts, links = TOP, name.split("/"), list[str]()
        while parts and len(links) < _MOST_LINKS:
            place = posixpath.normpath(posixpath.join(place, parts.pop(0)))
            if place in self._links:
                links.append(place)
                place, parts = folder_of(place), [*self._links[place].split("/"), *parts]
        return place, links

    def add_whole(self, name: str) -> None:
        """A file, or a folder with all that is below it."""
        waiting = [name]
        while waiting:
            if (name := waiting.pop()) not in self._whole:
                self._whole.add(name)
                waiting += self._entries.get(name) or self._add_file(name, is_searched=True)

    def add_code(self, folder: str, *, is_searched: bool) -> None:
        for name in self._entries.get(folder, ()):
            if name.endswith((*CODE_SUFFIXES, *_SETTINGS_SUFFIXES)) and name not in self._entries:
                for target in self._add_file(name, is_searched=is_searched):
                    self._add_file(target, is_searched=is_searched)

    def add_way_to(self, folder: str) -> None:
        """In it and above it: what git, version managers and Terragrunt look for there."""
        while folder not in self._on_the_way:
            self._on_the_way.add(folder)
            for name in self._entries.get(folder, ()):
                is_setting = posixpath.basename(name).startswith(".") or name.endswith(_SETTINGS_SUFFIXES)
                if is_setting and name not in self._entries:
                    self.add_whole(name)
            folder = folder_of(folder)

    def add_mentioned(self, texts: Mapping[str, str]) -> None:
        """What the paths in these files, given by their names, may lead to."""
        code = {
            name: _NO_PATH.sub("", text)
            for name, text in texts.items()
            if name.endswith(_MAY_HOLD_PATHS) or re.search(r"file\w*\(", text)
        }
        if any(_OPEN_PATH.search(text) for name, text in code.items() if not name.endswith(".hcl")):
            self.add_whole(TOP)
        parts = {part for text in code.values() for part in _path_parts(text)}
        patterns = [part for part in parts if "*" in part and re.search(r"\w", part)]
        for name in {name for folder in self._on_the_way for name in self._entries.get(folder, ())} - self._on_the_way:
            if _is_mentioned(posixpath.basename(name), parts, patterns):
                self.add_whole(name)

    def _add_file(self, name: str, *, is_searched: bool) -> list[str]:
        """Gives the target, if it is a link."""
        target, links = self.resolve(name) if name in self._links else (name, [])
        if name in self._entries.get(folder_of(name), ()):
            self.chosen.update([name, *links])
            self.searched.update([name] if is_searched else [])
        return [target] if links else []


def _path_parts(text: str) -> Iterator[str]:
    """What may be a name in a path, with a * for each computed piece."""
    for line in (text, _COMPUTED.sub("*", text)):
        yield from _PATH_PART.findall(line)


def _is_mentioned(name: str, parts: Collection[str], patterns: Iterable[str]) -> bool:
    return name in parts or any(fnmatchcase(name, pattern) for pattern in patterns)
