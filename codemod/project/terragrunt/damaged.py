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


class Texts:
    """The text of some files, and of the files that they read by a plain path."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._text = "\n".join(_texts(paths))
        self._answers: dict[str, bool] = {}

    def mention(self, pattern: str) -> bool:
        if pattern not in self._answers:
            self._answers[pattern] = bool(re.search(pattern, self._text))
        return self._answers[pattern]


class DamagedUnit(NamedTuple):
    """A unit whose configuration was read only in part, or not at all."""

    folder: str
    cause: Unread
    texts: list[Texts]  # of the files from which it may generate code or take inputs
    modules: list[str]  # those that it may run; none if that is not known

    def mentions(self, pattern: str) -> bool:
        return any(texts.mention(pattern) for texts in self.texts)


def of_unit(unit: TerragruntUnit, shared: Texts) -> DamagedUnit:
    """`shared` has the files that any unit may include. They count unless all of this unit's includes are known."""
    own = os.path.join(unit.folder, UNIT_FILE)
    included = [config.path for _, config in unit.config.includes.values()] if unit.config else []
    texts = [Texts([own, *(unread.path for unread in unit.unread), *included])]
    if unit.config is None or unit.config.unresolved_includes:
        texts.append(shared)
    modules = unit.modules or ([unit.folder] if unit.remote_source else _spelled_modules(own))
    return DamagedUnit(unit.folder, unit.unread[0], texts, modules)


def of_file(unread: Unread, shared: Texts) -> DamagedUnit:
    """A stack file, or a unit in JSON, that was not read."""
    return DamagedUnit(os.path.dirname(unread.path), unread, [Texts([unread.path]), shared], [])


def _texts(paths: Iterable[str]) -> Iterator[str]:
    for path in dict.fromkeys(paths):
        yield (text := searchable_text(path))
        for name in dict.fromkeys(re.findall(_FILE_READ, text)):
            yield searchable_text(os.path.normpath(os.path.join(os.path.dirname(path), name)))


def searchable_text(path: str) -> str:
    """A word in a UTF-16 file is found too."""
    with suppress(OSError):
        return decode(read_bytes(path).replace(b"\0", b"").removeprefix(b"\xff\xfe")).removeprefix("\ufeff")
    return ""


def _spelled_modules(path: str) -> list[str]:
    """The local modules that `terraform { source }` names. A merge conflict may leave two."""
    bodies = re.findall(_TERRAFORM_BLOCK, searchable_text(path))
    sources = [source for body in bodies for source in re.findall(_SOURCE, body)]
    if not all(sources):
        return []
    return [real_path(os.path.join(os.path.dirname(path), source)) for source in sources]
