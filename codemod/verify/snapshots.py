"""Where each side comes from: the working tree, a planned migration, or a git revision."""

from __future__ import annotations

import os
import shutil
import stat
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from codemod.archived import TEMPLATE_TYPES
from codemod.programs.git import SUBMODULE, History
from codemod.project.confinement import is_confined
from codemod.project.files import (
    CODE_SUFFIXES,
    CONFIG_SUFFIXES,
    common_folder,
    enclosing_repository,
    read_bytes,
    relative,
)
from codemod.project.git_index import has_links_as_text
from codemod.project.repository import Repository
from codemod.project.walk import Folder
from codemod.results import Finding, Migration
from codemod.verify.mirror import link_or_copy, mirror, try_link
from codemod.verify.modules import Snapshot
from codemod.verify.pairs import ModulePair, PassedValues
from codemod.verify.rendering.scratch import Scratch
from codemod.verify.trees import Tree


def linked_tree(top: str, scratch: Scratch) -> Tree:
    """The files on disk, under a name that holds nothing fileset could take for a pattern."""
    if top not in scratch.trees:
        copy = os.path.join(scratch.new_folder(), "tree")
        if is_confined() or has_links_as_text(top) or not try_link(top, copy):
            mirror(top, copy, scratch=scratch.path)
        scratch.trees[top] = copy
    return Tree(top, scratch.trees[top], scratch.samples)


def planned_pairs(
    migration: Migration, scratch: Scratch, known: dict[str, Folder], passed: PassedValues
) -> list[ModulePair]:
    """The old code is on disk. `known` keeps the folders that were listed, for the next migration to use."""
    if not migration.changes or not migration.modules:
        return []
    top = enclosing_repository(common_folder([*migration.modules, *(file.path for file in migration.changes)]))
    if not known.keys() >= set(migration.modules):
        known |= Repository([top, *migration.modules], TEMPLATE_TYPES).folders
    edited = {file.path: file.new for file in migration.changes}
    tree = new_tree = linked_tree(top, scratch)
    if templates := {path: data or b"" for path, data in edited.items() if not path.endswith(CODE_SUFFIXES)}:
        new_tree = tree._replace(copy=os.path.join(scratch.new_folder(), "tree"))
        mirror(top, new_tree.copy, templates, scratch.path)
    old, new = Snapshot(tree, top, known, {}), Snapshot(new_tree, top, known, edited)
    pairs = []
    for path in sorted({*migration.modules, *(known.keys() & map(os.path.dirname, edited))}):
        claims = {use.address: use for use in migration.uses if use.module == path and use.status == "migrated"}
        pairs.append(ModulePair(old.module(path), new.module(path), claims))
        pairs[-1].passed = passed.get(path, ())
        pairs[-1].moves_files = any(f.code == "T405" and f.address in claims for f in migration.findings)
    return pairs


def working_tree(top: str, repository: Repository, scratch: Scratch) -> Snapshot:
    return Snapshot(linked_tree(top, scratch), top, repository.folders, {})


def revision(history: History, commit: str, scratch: Scratch) -> Snapshot:
    top, copy = history.top, scratch.new_folder()
    modes = history.export(commit, copy)
    submodules = [name for name, mode in modes.items() if mode == SUBMODULE]
    for name in submodules:
        os.rmdir(os.path.join(copy, name))
    for name in [*submodules, *(name for name in history.ignored() if not name.endswith(CONFIG_SUFFIXES))]:
        _borrow(os.path.join(top, name), os.path.join(copy, name))
    os.mkdir(os.path.join(copy, ".git"))  # marks the top
    folders = Repository([copy], TEMPLATE_TYPES).folders
    # After the search, which would take a copied folder for one more module.
    _mend_links([os.path.join(copy, name) for name, mode in modes.items() if stat.S_ISLNK(mode)])

    def mode_then(path: str) -> int | None:
        mode = modes.get(relative(path, top), 0)
        return stat.S_IMODE(mode) if stat.S_ISREG(mode) else None

    return Snapshot(Tree(top, copy, tracked_mode=mode_then), copy, folders, {})


def moved_to(old: Snapshot, new: Snapshot, renames: Sequence[tuple[str, str]], path: str) -> str:
    """The folder that most of a module's files went to, if its own is gone."""
    if new.on_disk(path) in new.folders:
        return path
    names = [relative(os.path.join(path, name), old.tree.top) for name in old.module(path).folder.files]
    for before, after in renames:
        names = [after if name == before else name for name in names]
    places = Counter(os.path.dirname(os.path.normpath(os.path.join(old.tree.top, name))) for name in names)
    return next((place for place, _ in places.most_common() if new.on_disk(place) in new.folders), path)


def revision_pairs(
    old: Snapshot, new: Snapshot, renames: Sequence[tuple[str, str]], is_wanted: Callable[[str], bool]
) -> Iterator[ModulePair]:
    """One for each module that used the provider, or that cannot be read."""
    for listed, folder in sorted(old.folders.items()):
        if folder.mentions_provider or folder.errors:
            path = old.in_working_tree(listed)
            if is_wanted(now := moved_to(old, new, renames, path)):
                yield ModulePair(old.module(path), new.module(now))


def unreadable(pair: ModulePair) -> Iterator[Finding]:
    """Files that may hide a block."""
    for module in (pair.old, pair.new):
        yield from (error._replace(path=module.snapshot.in_working_tree(error.path)) for error in module.folder.errors)
    for file in pair.old.files:
        for part in (part for part in file.damage if "template_" in file.text[part.start : part.end].replace("\0", "")):
            yield Finding("T002", "error", file.path, file.line(part.error.position), f"in the old code: {part.error}")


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
    """What git never held, such as a generated template, is the same for both sides."""
    parent = os.path.dirname(destination)
    if os.path.lexists(destination) or os.path.realpath(parent) != parent or os.path.isfile(parent):
        return
    os.makedirs(parent, exist_ok=True)
    if os.path.isfile(source) and os.access(source, os.R_OK) and os.path.getsize(source) < 1 << 20:
        shutil.copy(source, destination)  # template_dir would give a link's own mode to what it writes
    else:
        link_or_copy(source, destination)
