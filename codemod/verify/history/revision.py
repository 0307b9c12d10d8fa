"""A commit's modules, and a private copy of the files that some of them need."""

from __future__ import annotations

import os
import posixpath
import re
import shutil
import stat
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Mapping
from functools import cache, cached_property, lru_cache
from pathlib import Path

from codemod.archived import TEMPLATE_TYPES
from codemod.programs.git import SUBMODULE, History
from codemod.project.files import CODE_SUFFIXES, CONFIG_SUFFIXES, LOCAL_PATH, UNIT_FILE, read_bytes, relative
from codemod.project.repository import Repository
from codemod.verify.history.needed_files import NeededFiles, folder_of
from codemod.verify.mirror import link_or_copy
from codemod.verify.modules import Snapshot
from codemod.verify.trees import Tree

_LARGEST_SMALL_FILE = 1 << 20


class Revision:
    """A module is known by the path that its folder has, or would have, in the working tree."""

    def __init__(self, history: History, commit: str) -> None:
        self._history, self.commit, self._top = history, commit, history.top
        entries = history.tree(commit)
        self._modes = {entry.name: entry.mode for entry in entries}
        self._link_ids = {entry.name: entry.id for entry in entries if stat.S_ISLNK(entry.mode)}
        self.modules: dict[str, list[str]] = {}  # with git's names of their code
        for name in (name for name in self._modes if name.endswith(CONFIG_SUFFIXES)):
            self.modules.setdefault(self.path_of(folder_of(name)), []).append(name)

    def path_of(self, name: str) -> str:
        return os.path.normpath(os.path.join(self._top, name))

    def has_linked_code(self, module: str) -> bool:
        return any(name in self._link_ids for name in self.modules[module])

    def moved_to(self, module: str, commit: str | None, later_modules: Container[str]) -> str:
        """A module's folder in a later commit or the working tree: if its own is gone, where most of its files went."""
        if module in later_modules:
            return module
        names = self.modules.get(module, [])
        for before, after in _renames(self._history, self.commit, commit):
            names = [after if name == before else name for name in names]
        places = Counter(self.path_of(folder_of(name)) for name in names)
        return next((place for place, _ in places.most_common() if place in later_modules), module)

    def export(self, modules: Collection[str], copy: str) -> Snapshot:
        """Writes what these modules need into the empty folder `copy`."""
        ignored = [name for name in _ignored(self._history) if not name.endswith(CONFIG_SUFFIXES)]
        needed = NeededFiles([*self._modes, *ignored], self._links)
        self._add_modules(needed, {relative(module, self._top) for module in modules})
        written, searched = set[str](), set[str]()
        while needed.chosen - written or needed.searched - searched:
            self._write(sorted(needed.chosen - written), copy)
            texts = {name: _small_text(os.path.join(copy, name)) for name in needed.searched - searched}
            written, searched = set(needed.chosen), set(needed.searched)
            needed.add_mentioned(texts)
        os.mkdir(os.path.join(copy, ".git"))  # marks the top
        folders = Repository([copy], TEMPLATE_TYPES).folders
        # After the search, which would take a copied folder for one more module.
        _mend_links([os.path.join(copy, name) for name in written & self._link_ids.keys()])
        return Snapshot(Tree(self._top, copy, tracked_mode=self._mode_of), copy, folders, {})

    @cached_property
    def _links(self) -> dict[str, str]:
        stored = self._history.objects(self._link_ids.values()) if self._link_ids else {}
        return {name: os.fsdecode(stored.get(blob, b"")) for name, blob in self._link_ids.items()}

    def _add_modules(self, needed: NeededFiles, modules: set[str]) -> None:
        calls, callers = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
        lines = self._history.grep(self.commit, r'"\.\.?["/\\]', [f"*{suffix}" for suffix in CONFIG_SUFFIXES])
        links = defaultdict[str, set[str]](set)
        for name in (name for names in self.modules.values() for name in names):
            # Any relative path may be a source. In a linked file it starts at the link.
            code = needed.resolve(name)[0] if name in self._links else name
            for source in re.findall(LOCAL_PATH, lines.get(code, "")):
                called, on_the_way = needed.resolve(posixpath.join(folder_of(name), source.replace("\\", "/")))
                calls[folder_of(name)].add(called)
                callers[called].add(folder_of(name))
                links[folder_of(name)].update(on_the_way)
        lineage = _reached(modules, callers)
        units = self._units_that_may_run(lineage)
        for folder in _reached(lineage, calls):
            needed.add_code(folder, is_searched=folder in lineage)
            needed.chosen |= links[folder]
        for folder in lineage | units:
            needed.add_way_to(folder)
        for folder in modules | units:
            needed.add_whole(folder)
        if units:  # and all that a unit may include
            needed.chosen.update(name for name in self._modes if name.endswith(".hcl") and not _is_unit_file(name))

    def _units_that_may_run(self, modules: Iterable[str]) -> set[str]:
        """The Terragrunt units, except those whose own `source` names another folder."""
        units = [name for name in self._modes if _is_unit_file(name)]
        lines = self._history.grep(self.commit, r"source[[:space:]]*=", [f"*{UNIT_FILE}"]) if units else {}
        wanted = {posixpath.basename(module) for module in modules}

        def runs_another(unit: str) -> bool:
            sources = re.findall(r'source\s*=\s*"(.*)"', lines.get(unit, ""))
            ends = {source.partition("?")[0].rstrip("/").rpartition("/")[2] for source in sources}
            return bool(ends) and all(re.fullmatch(r"[\w-]+", end) and end not in wanted for end in ends)

        holders = {folder_of(unit) for unit in units}
        parents = {above for folder in holders for above in _folders_above(folder)}  # their file is only included
        return {folder_of(unit) for unit in units if not runs_another(unit)} - parents

    def _write(self, names: list[str], copy: str) -> None:
        """What git never held, such as a generated template, is taken from the working tree for both sides."""
        tracked = {name for name in names if self._modes.get(name, SUBMODULE) != SUBMODULE}
        if tracked:
            self._history.export(self.commit, copy, sorted(tracked))
        for name in (name for name in names if name not in tracked):
            _borrow(os.path.join(self._top, name), os.path.join(copy, name))

    def _mode_of(self, path: str) -> int | None:
        mode = self._modes.get(relative(path, self._top), 0)
        return stat.S_IMODE(mode) if stat.S_ISREG(mode) else None


@cache
def _ignored(history: History) -> list[str]:
    return history.ignored()


@lru_cache(4)
def _renames(history: History, old: str, new: str | None) -> list[tuple[str, str]]:
    return history.renames(old, new)


def _is_unit_file(name: str) -> bool:
    return posixpath.basename(name) in (UNIT_FILE, f"{UNIT_FILE}.json")


def _folders_above(folder: str) -> Iterable[str]:
    while folder != folder_of(folder):
        yield (folder := folder_of(folder))


def _reached(starts: Iterable[str], edges: Mapping[str, set[str]]) -> set[str]:
    found, waiting = set(starts), list(starts)
    while waiting:
        new = edges.get(waiting.pop(), set()) - found
        found |= new
        waiting += new
    return found


def _is_small_file(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK) and os.path.getsize(path) < _LARGEST_SMALL_FILE


def _small_text(path: str) -> str:
    """Code is read whatever its size. A link is read under its target's name."""
    is_read = _is_small_file(path) or (path.endswith(CODE_SUFFIXES) and os.path.isfile(path))
    return Path(path).read_text(encoding="utf-8", errors="replace") if is_read and not os.path.islink(path) else ""


def _mend_links(links: list[str]) -> None:
    """Where git stored links as text. The copy has no index to tell them by, and only code needs none."""
    targets = {
        path: os.path.normpath(os.path.join(os.path.dirname(path), os.fsdecode(read_bytes(path))))
        for path in links
        if not os.path.islink(path) and not path.endswith(CODE_SUFFIXES)
    }
    for path in targets:
        os.unlink(path)
    # A link may lead to another, or to a folder that holds one.
    while ready := [path for path, target in targets.items() if os.path.exists(target)]:
        for path in [path for path in ready if os.path.isfile(targets[path])] or ready:
            link_or_copy(targets.pop(path), path)


def _borrow(source: str, destination: str) -> None:
    parent = os.path.dirname(destination)
    if os.path.lexists(destination) or os.path.realpath(parent) != parent or os.path.isfile(parent):
        return
    os.makedirs(parent, exist_ok=True)
    if _is_small_file(source):
        shutil.copy(source, destination)  # template_dir would give a link's own mode to what it writes
    else:
        link_or_copy(source, destination)
