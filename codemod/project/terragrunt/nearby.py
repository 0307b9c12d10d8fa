"""Leaves out the units that plainly run other modules, so that one module among thousands of units stays quick."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from codemod.project.files import CODE_SUFFIXES, STACK_FILE, UNIT_FILE, read_bytes

if TYPE_CHECKING:
    from codemod.project.repository import Repository

GENERATE_BLOCK = re.compile(rb"^[ \t]*generate\b", re.MULTILINE)
_PLAIN_SOURCE = re.compile(rb'^terraform\s*\{\s*source\s*=\s*"(\.[^"$%\\?]*)"\r?$', re.MULTILINE)
_TIES_UNITS_TOGETHER = re.compile(rb'template|contents\s*=\s*(?:file\(|local)|source\s*=\s*"\.')


def bearing_on(repository: Repository, starts: Sequence[str], configured: list[str]) -> list[str]:
    """Of the folders with Terragrunt files, those that can matter to the modules and units under `starts`."""
    inside = tuple(os.path.join(start, "") for start in starts)
    named = {folder for folder in configured if (folder + os.sep).startswith(inside)}
    if len(named) * 2 > len(configured):
        return configured
    others = {folder: module for folder in configured if (module := _plain_module(repository, folder))}
    if not named <= others.keys():
        return configured  # which modules those run is not known yet
    plain = {os.path.join(folder, UNIT_FILE) for folder in others}
    files = (path for path in repository.files_ending(".hcl") if path not in plain and not path.endswith(CODE_SUFFIXES))
    if any(map(_may_tie_units_together, files)):
        return configured
    run = {others[folder] for folder in named}
    asked = (f for f in repository.folders.values() if f.path in run or (f.path + os.sep).startswith(inside))
    near = run | {folder.path for group in repository.groups(asked) for folder in group}
    return [folder for folder in configured if folder not in others or others[folder] in near]


def _plain_module(repository: Repository, folder: str) -> str | None:
    """The module of a unit that spells its local source out, and adds no code."""
    own = repository.folders.get(folder)
    if STACK_FILE in repository.names_in(folder) or (own and (own.calls or own.errors)):
        return None
    try:
        data = read_bytes(os.path.join(folder, UNIT_FILE))
    except OSError:
        return None
    found = _PLAIN_SOURCE.search(data)
    if not found or b"generate" in data or any(mark in data[: found.start()] for mark in (b"/*", b"<<")):
        return None
    module = os.path.normpath(os.path.join(folder, os.fsdecode(found[1])))
    return module if repository.was_walked(module) else None


def _may_tie_units_together(path: str) -> bool:
    """Generated code does if it names the provider, or calls a module here."""
    try:
        data = read_bytes(path)
    except OSError:
        return False  # a unit that needs the file reports it
    found = GENERATE_BLOCK.search(data)
    return bool(found and _TIES_UNITS_TOGETHER.search(data, found.start()))
