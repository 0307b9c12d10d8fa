"""Leaves out the units that plainly run other modules, so that one module among thousands of units stays quick."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from codemod.project.files import CODE_SUFFIXES, STACK_FILE, UNIT_FILE, read_bytes

if TYPE_CHECKING:
    from codemod.project.repository import Repository
    from codemod.project.terragrunt.units import TerragruntUnit, Units
    from codemod.project.walk import Folder

GENERATE_BLOCK = re.compile(rb"^[ \t]*generate\b", re.MULTILINE)
# Whatever a source starts with, its last name is that of the module's folder.
_SOURCE = re.compile(rb'\nterraform\s*\{\s*source\s*=\s*"[^\n?]*/(\w[\w.-]*)/*(?:\?ref=[\w.${}-]*)?"\r?\n')
_TIES_UNITS_TOGETHER = re.compile(rb'template|contents\s*=\s*(?:file\(|local)|source\s*=\s*"\.')


def bearing_on(
    repository: Repository, starts: Sequence[str], configured: list[str], evaluate: Callable[[list[str]], Units]
) -> list[str]:
    """Of the folders with Terragrunt files, those that can matter to the modules and units under `starts`."""
    inside = tuple(os.path.join(start, "") for start in starts)
    named = [folder for folder in configured if (folder + os.sep).startswith(inside)]
    if len(named) * 2 > len(configured):
        return configured
    units = evaluate(named)
    if units.unread or any(unit.unread for unit in units.all):
        return configured  # which modules those run is not known
    asked = [folder for folder in repository.folders.values() if (folder.path + os.sep).startswith(inside)]
    near = [folder for group in repository.groups([*asked, *_run_by(units.all, repository)]) for folder in group]
    if any(folder.path == repository.top_of(folder.path) for folder in near):
        return configured  # a source calls that module by the remote repository's name
    names = {folder: _module_name(repository, folder) for folder in configured}
    others = (path for path in repository.files_ending(".hcl") if not path.endswith(CODE_SUFFIXES))
    if any(_may_tie_units_together(path) for path in others if not _is_plain_unit(path, names)):
        return configured
    wanted = {os.path.basename(folder.path) for folder in near} | repository.names_of_links(set(names.values()))
    kept = {*named, *(folder.path for folder in near)}
    return [folder for folder, name in names.items() if not name or name in wanted or folder in kept]


def _run_by(units: list[TerragruntUnit], repository: Repository) -> list[Folder]:
    """Their local modules, and those that a remote source may name in a release of this repository."""
    paths = {path for unit in units for path in unit.modules}
    remote = (unit.remote_source.partition("?")[0].rstrip("/") for unit in units if unit.remote_source)
    names = {source.rpartition("/")[2] for source in remote}
    if names:
        paths.update(unit.site.top for unit in units)
    return [folder for path, folder in repository.folders.items() if path in paths or os.path.basename(path) in names]


def _module_name(repository: Repository, folder: str) -> str:
    """The name of the module's folder, if the unit spells it out and adds no code. Empty otherwise."""
    own = repository.folders.get(folder)
    if STACK_FILE in repository.names_in(folder) or (own and (own.calls or own.errors)):
        return ""
    try:
        data = b"\n" + read_bytes(folder + os.sep + UNIT_FILE)
    except OSError:
        return ""
    found = _SOURCE.search(data)
    if not found or b"generate" in data or b"/*" in data or b"<<" in data[: found.start()]:
        return ""
    return found[1].decode()


def _is_plain_unit(path: str, names: dict[str, str]) -> bool:
    folder, _, name = path.rpartition(os.sep)
    return name == UNIT_FILE and bool(names.get(folder))


def _may_tie_units_together(path: str) -> bool:
    """Generated code does if it names the provider, or calls a module here."""
    try:
        data = read_bytes(path)
    except OSError:
        return False  # a unit that needs the file reports it
    found = GENERATE_BLOCK.search(data)
    return bool(found and _TIES_UNITS_TOGETHER.search(data, found.start()))
