"""A module before and after a migration, and where each side's files are."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from codemod.analysis.module import Module
from codemod.analysis.providers import TEMPLATE_TYPES
from codemod.analysis.workspace import Workspace
from codemod.engine.target import Target
from codemod.hcl.file import HclFile, code_file, decode
from codemod.hcl.nodes import Address
from codemod.hcl.template import quote
from codemod.project.confinement import is_confined
from codemod.project.files import CODE_SUFFIXES, common_folder, enclosing_repository, is_within, real_path, relative
from codemod.project.git_index import has_links_as_text, tracked_mode
from codemod.project.repository import Repository
from codemod.project.walk import Folder
from codemod.results import FileChange, Migration
from codemod.verify import guards
from codemod.verify.mirror import mirror, try_link
from codemod.verify.scratch import Scratch


class Tree(NamedTuple):
    """The repository at `top`, as one side has it: read from `copy`, which may be a link to it."""

    top: str
    copy: str
    samples: str = ""  # the one other folder that the engine may read, if it is confined
    tracked_mode: Callable[[str], int | None] = tracked_mode

    def mode_in_git(self, path_in_copy: str) -> int | None:
        path = os.path.normpath(path_in_copy)
        return self.tracked_mode(real_path(self.top + path[len(self.copy) :] if is_within(path, self.copy) else path))

    def folders_from(self, real: str) -> tuple[str, ...]:
        """This side's copy of a folder, and of each one above it in the repository."""
        if not is_within(real, self.top):
            return ()
        above = self.folders_from(os.path.dirname(real)) if real != self.top else ()
        return self.copy + real.removeprefix(self.top), *above

    def path_code(self, code: str, root: str) -> str:
        """Code for the path to read, given code for the one that Terraform would read when run in `root`."""
        top = quote(f"/^{guards.literal_regex(self.top)}(/|$)/")
        code = f"replace({absolute_code(f'pathexpand({code})', root)}, {top}, {_replacement(self.copy, '${1}')})"
        return guards.path_within(code, [self.copy, self.samples]) if is_confined() else code


def absolute_code(code: str, root: str) -> str:
    """What `abspath` would give when run in `root`."""
    return f'abspath(replace({code}, "/^([^/:]+(?:/|$))/", {_replacement(root, "/${1}")}))'


def _slashed(path: str) -> str:
    return path.replace(os.sep, "/").rstrip("/")


def _replacement(path: str, rest: str) -> str:
    return quote(_slashed(path).replace("$", "$$") + rest)


class Side(NamedTuple):
    module: Module
    tree: Tree

    def target(self, address: Address) -> Target | None:
        """The block at an address, with its overrides."""
        blocks = self.module.definitions(address)
        if not blocks and address[0] == "data":
            checks = (check for check in self.module.blocks("check") if address[-2] in check.text)
            blocks = [block for check in checks for block in check.blocks("data") if block.address == address]
        return Target(self.module, blocks[0], blocks[1:]) if blocks else None


class Claim(NamedTuple):
    """A block that is said to be migrated."""

    address: Address
    path: str
    line: int
    replacement: Address
    assumed: frozenset[str]  # the codes of the assumptions that the user accepted


class Change:
    """`is_planned`: codemod itself made the new code, so each claim's replacement is certain."""

    def __init__(self, old: Side, new: Side, claims: list[Claim], *, is_planned: bool) -> None:
        self.old, self.new, self.is_planned = old, new, is_planned
        self.claims = {claim.address: claim for claim in claims}

    @cached_property
    def position(self) -> str:
        """What path.module is."""
        return self.old.module.position_under(self.old.module.roots[0])

    @cached_property
    def root(self) -> str:
        """The folder that Terraform runs in."""
        way_up = relative(self.old.module.roots[0].path, self.old.module.path)
        return os.path.normpath(os.path.join(self.new.module.path, way_up))

    def is_rendered(self, address: Address) -> bool:
        """Whether it is a block of the old provider or one that replaces it, and so gets no sample value."""
        kind = address[-2] if len(address) > 1 else ""
        is_successor = kind in ("cloudinit_config", "local_file", "local_sensitive_file")
        return kind in TEMPLATE_TYPES or (is_successor and self.old.target(address) is None)


def linked_tree(top: str, scratch: Scratch) -> Tree:
    """The files on disk, under a name that holds nothing fileset could take for a pattern."""
    if top not in scratch.trees:
        copy = os.path.join(scratch.new_folder(), "tree")
        if is_confined() or has_links_as_text(top) or not try_link(top, copy):
            mirror(top, copy, scratch=scratch.path)
        scratch.trees[top] = copy
    return Tree(top, scratch.trees[top], scratch.samples)


def planned_changes(migration: Migration, scratch: Scratch, known: dict[str, Folder]) -> list[Change]:
    """The old code is on disk. `known` keeps the folders that were read, for the next migration to use."""
    if not migration.changes or not migration.modules:
        return []
    top = enclosing_repository(common_folder([*migration.modules, *(file.path for file in migration.changes)]))
    if not known.keys() >= set(migration.modules):
        repository = Repository([top, *migration.modules], TEMPLATE_TYPES)
        known |= repository.folders
    old = Workspace(Repository(), _with_relatives(migration.modules, known))
    new = old.after([_read(file) for file in migration.changes if file.path.endswith(CODE_SUFFIXES)])
    templates = [file for file in migration.changes if not file.path.endswith(CODE_SUFFIXES)]
    on_disk = linked_tree(top, scratch)
    edited = _edited_tree(on_disk, templates, scratch) if templates else on_disk
    claims = _claims(migration)
    return [
        Change(Side(old.modules[path], on_disk), Side(new.modules[path], edited), claims.get(path, []), is_planned=True)
        for path in migration.modules
    ]


def _with_relatives(modules: list[str], known: dict[str, Folder]) -> list[Folder]:
    """The modules, their callers, and what those call."""
    found = {path: known[path] for path in modules}
    while True:
        called = {path for folder in found.values() for path in folder.calls}
        more = {p: f for p, f in known.items() if p not in found and (p in called or not f.calls.isdisjoint(found))}
        if not more:
            return [found[path] for path in sorted(found)]
        found |= more


def _read(file: FileChange) -> HclFile:
    return code_file(decode(file.new), file.path) if file.new else HclFile("", file.path)


def _claims(migration: Migration) -> dict[str, list[Claim]]:
    noted: dict[tuple[str, str], set[str]] = {}
    for finding in migration.findings:
        noted.setdefault((finding.path, finding.address), set()).add(finding.code)
    claims: dict[str, list[Claim]] = {}
    for use in migration.uses:
        if use.status == "migrated":
            address = tuple(use.address.split(".", 1 + use.address.startswith("data.")))
            codes = frozenset(noted.get((use.path, use.address), ()))
            claim = Claim(address, use.path, use.line, tuple(use.replacement.split(".")), codes)
            claims.setdefault(use.module, []).append(claim)
    return claims


def _edited_tree(on_disk: Tree, templates: list[FileChange], scratch: Scratch) -> Tree:
    copy = os.path.join(scratch.new_folder(), "tree")
    mirror(on_disk.top, copy, {file.path: file.new or b"" for file in templates}, scratch.path)
    return on_disk._replace(copy=copy)
