"""Pairs the old modules with the new ones, from the working tree, a planned migration or an exported commit."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping

from codemod.archived import PROVIDER_NAME, TEMPLATE_TYPES
from codemod.project.confinement import is_confined
from codemod.project.files import (
    CODE_SUFFIXES,
    common_folder,
    enclosing_repository,
)
from codemod.project.git_index import has_links_as_text
from codemod.project.repository import Repository
from codemod.project.walk import Folder
from codemod.results import Finding, Migration
from codemod.verify.mirror import mirror, try_link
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
    """Pairs the code on disk with what a migration would write. `known` keeps listed folders for the next one."""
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


def revision_pairs(old: Snapshot, new: Snapshot, places: Mapping[str, str]) -> Iterator[ModulePair]:
    """Pairs the modules that use the provider or a remote module. `places` has the new path of each old one."""
    for path, new_path in sorted(places.items()):
        folder = old.module(path).folder
        if folder.mentions_provider or folder.errors or folder.may_call_remote:
            yield ModulePair(old.module(path), new.module(new_path))


def unreadable(pair: ModulePair) -> Iterator[Finding]:
    """Files that may hide a block."""
    for module in (pair.old, pair.new):
        yield from (error._replace(path=module.snapshot.in_working_tree(error.path)) for error in module.folder.errors)
    for file in pair.old.files:
        for start, end, error in file.damage:
            if f"{PROVIDER_NAME}_" in file.text[start:end].replace("\0", ""):
                yield Finding(
                    "T002.syntax-error", "error", file.path, file.line(error.position), f"in the old code: {error}"
                )
