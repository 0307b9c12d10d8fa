"""What the text of a Terragrunt unit still shows when its files cannot be evaluated."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from codemod.hcl.file import decode
from codemod.project.files import UNIT_FILE, read_bytes, real_path
from codemod.project.terragrunt.units import TerragruntUnit, Unread

_TERRAFORM_BLOCK = r'(?m)^terraform\s*\{((?>[^{}"]|"[^"\n]*")*+)'
_SOURCE = r'\bsource\s*=\s*(?:"(\.[^"$%?\n]*)")?'  # empty unless it is a plain local path
_FILE_READ = r'file\("(?:\$\{[\w()]+\}/)?([^"$\n]+)"'


class DamagedUnit(NamedTuple):
    """A unit whose configuration was read only in part, or not at all."""

    folder: str
    cause: Unread
    texts: dict[str, str]  # by path: each file from which it may generate code or take inputs
    modules: list[str]  # those that it may run; none if that is not known

    def mentions(self, pattern: str) -> bool:
        return any(re.search(pattern, text) for text in self.texts.values())


def of_unit(unit: TerragruntUnit, shared_files: Iterable[str]) -> DamagedUnit:
    """`shared_files` may be included by any unit. They count unless all of this unit's includes are known."""
    own = os.path.join(unit.folder, UNIT_FILE)
    paths = [own, *(unread.path for unread in unit.unread)]
    if unit.config is None or unit.config.unresolved_includes:
        paths += shared_files
    if unit.config:
        paths += [config.path for _, config in unit.config.includes.values()]
    texts = dict(_texts(paths))
    return DamagedUnit(unit.folder, unit.unread[0], texts, unit.modules or _spelled_modules(own, texts.get(own, "")))


def of_file(unread: Unread, shared_files: Iterable[str]) -> DamagedUnit:
    """A stack file, or a unit in JSON, that was not read."""
    return DamagedUnit(os.path.dirname(unread.path), unread, dict(_texts([unread.path, *shared_files])), [])


def _texts(paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The path and text of each file, and of the files that it reads by a plain path."""
    for path in dict.fromkeys(paths):
        yield path, (text := searchable_text(path))
        for name in dict.fromkeys(re.findall(_FILE_READ, text)):
            read = os.path.normpath(os.path.join(os.path.dirname(path), name))
            yield read, searchable_text(read)


def searchable_text(path: str) -> str:
    """A word in a UTF-16 file is found too."""
    with suppress(OSError):
        return decode(read_bytes(path).replace(b"\0", b"").removeprefix(b"\xff\xfe")).removeprefix("\ufeff")
    return ""


def _spelled_modules(path: str, text: str) -> list[str]:
    """The local modules that `terraform { source }` names. A merge conflict may leave two."""
    sources = [source for body in re.findall(_TERRAFORM_BLOCK, text) for source in re.findall(_SOURCE, body)]
    if not all(sources):
        return []
    return [real_path(os.path.join(os.path.dirname(path), source)) for source in sources]
