"""Leaves out the units that plainly run other modules, so that one module among thousands of units stays quick."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Callable, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from codemod.project.files import CODE_SUFFIXES, STACK_FILE, UNIT_FILE, read_bytes

if TYPE_CHECKING:
    from codemod.project.repository import Repository
    from codemod.project.terragrunt.units import TerragruntUnit, Units
    from codemod.project.walk import Folder

GENERATE_BLOCK = re.compile(rb"^[ \t]*generate\b", re.MULTILINE)
# Whatever a source starts with, its last name is that of the module's folder. That may be the unit's own name.
_SOURCE = re.compile(
    rb'\nterraform\s*\{\s*source\s*=\s*"[^\n?]*/'
    rb"(?:(\w[\w.-]*)|\$\{(?:basename\(get_terragrunt_dir\(\)\)|path_relative_to_include\(\))\})"
    rb'/*(?:\?ref=[\w.${}-]*)?"\r?\n'
)
_SETS_A_SOURCE = re.compile(rb"source(?<!\wsource)\s*=")
_INCLUDE = re.compile(rb'\n[ \t]*include\b(?:[ \t"\w-]*\{\s*path\s*=[^\n?]*["/]([\w.-]+\.hcl)"\)?\r?\n)?')
_HEREDOC = rb"(?s)<<-?([\w-]+)\r?\n.*?(?:(?<=\n)[ \t]*\1(?=\r?\n)|\Z)"
_OWN_NAME = "."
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
    files = (path for path in repository.files_ending(".hcl") if not path.endswith(CODE_SUFFIXES))
    shared = {path: _read(path) for path in files if not path.endswith(os.sep + UNIT_FILE)}
    included: dict[bytes, set[str]] = {}  # the last names of the sources in the files of each name
    for path, data in shared.items():
        included.setdefault(os.fsencode(os.path.basename(path)), set()).update(_source_names(data))
    names = {folder: _module_names(repository, folder, included) for folder in configured}
    computed = (_read(folder + os.sep + UNIT_FILE) for folder in configured if "" in names[folder])
    if any(map(_may_tie_units_together, chain(shared.values(), computed))):
        return configured
    wanted = {"", *(os.path.basename(folder.path) for folder in near)}
    wanted |= repository.names_of_links(set().union(*names.values()))
    kept = {*named, *(folder.path for folder in near)}
    return [folder for folder in configured if folder in kept or not wanted.isdisjoint(names[folder])]


def _run_by(units: list[TerragruntUnit], repository: Repository) -> list[Folder]:
    """Their local modules, and those that a remote source may name in a release of this repository."""
    paths = {path for unit in units for path in unit.modules}
    remote = (unit.remote_source.partition("?")[0].rstrip("/") for unit in units if unit.remote_source)
    names = {source.rpartition("/")[2] for source in remote}
    if names:
        paths.update(unit.site.top for unit in units)
    return [folder for path, folder in repository.folders.items() if path in paths or os.path.basename(path) in names]


def _module_names(repository: Repository, folder: str, included: dict[bytes, set[str]]) -> set[str]:
    """The names that the folder of a unit's module may have. "" is any, and also stands for a unit that adds code."""
    own = repository.folders.get(folder)
    if STACK_FILE in repository.names_in(folder) or (own and (own.calls or own.errors)):
        return {""}
    data = _read(folder + os.sep + UNIT_FILE)
    if data == b"\n" or b"generate" in data:
        return {""}
    if not (names := _source_names(data)):
        names = {_OWN_NAME}.union(*(included.get(name, [""]) for name in _INCLUDE.findall(data)))
    return {folder.rpartition(os.sep)[2] if name == _OWN_NAME else name for name in names}


def _source_names(data: bytes) -> set[str]:
    """The last name of the source that a file sets, or "" if its text does not show that."""
    if b"<<" in data:
        data = re.sub(_HEREDOC, b"", data)
    found, count = _SOURCE.search(data), len(_SETS_A_SOURCE.findall(data))
    if count == 0 and b"\0" not in data:
        return set()
    if not found or count > 1 or b"/*" in data[: found.start()]:
        return {""}
    return {found[1].decode() if found[1] else _OWN_NAME}


def _read(path: str) -> bytes:
    """The file, with a line break before its first line too. A unit that needs an unreadable file reports it."""
    try:
        return b"\n" + read_bytes(path).removeprefix(codecs.BOM_UTF8)
    except OSError:
        return b"\n"


def _may_tie_units_together(data: bytes) -> bool:
    """Generated code does if it names the provider, or calls a module here."""
    found = GENERATE_BLOCK.search(data)
    return bool(found and _TIES_UNITS_TOGETHER.search(data, found.start()))
