"""The engine release that one line of a version file or pipeline selects."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from codemod.project.files import is_within, read_bytes

MIN_REQUIRED = "min-required"  # tfenv and tenv then take the lowest release in the root module's required_version
_LONGEST_CONSTRAINT = 1000
_LARGEST_FILE = 4 << 20
_NUMBER = r"v?(\d{1,4}(?:\.\d{1,4}){0,2})(?:[-+][\w.+-]+)?"


class Selection(NamedTuple):
    path: str
    line: int
    text: str  # as it is written
    engine: str = ""  # "Terraform" or "OpenTofu", if the file says
    constraints: tuple[str, ...] = ("",)  # in Terraform's syntax; the release fits one of them
    folders: tuple[str, ...] = ()  # where it runs, as patterns; none: wherever the file reaches
    problem: str = ""  # why the release is not known
    is_unreadable: bool = False  # the repository holds the answer, unlike a secret's value
    is_conditional: bool = False  # it holds only in one environment or on one machine, so others hold as well

    def governs(self, folder: str) -> bool:
        return not self.folders or any(_covers(pattern, folder) for pattern in self.folders)


def _covers(pattern: str, folder: str) -> bool:
    tree = pattern.removesuffix(os.sep + "**")
    if tree != pattern and is_within(folder, tree):
        return True
    if "**" not in pattern:
        return pattern == folder or (pattern.count(os.sep) == folder.count(os.sep) and fnmatchcase(folder, pattern))
    return fnmatchcase(folder, pattern) or fnmatchcase(folder, pattern.replace("**" + os.sep, ""))


def unreadable(path: str, line: int, problem: str) -> Selection:
    return Selection(path, line, "", problem=problem, is_unreadable=True)


def by_number(path: str, line: int, text: str, engine: str, number: str | None = None) -> Selection:
    """A whole version, or its start: 1.5 is the newest 1.5.x."""
    found = re.fullmatch(_NUMBER, text if number is None else number)
    if not found:
        return unreadable(path, line, "what it names is no version")
    return Selection(path, line, text, engine, (found[1] if found[1].count(".") == 2 else f"~> {found[1]}.0",))


def by_constraint(path: str, line: int, text: str) -> Selection:
    if len(text) > _LONGEST_CONSTRAINT or re.search(r"\d{20}", text):
        return unreadable(path, line, "its version constraint, or a number in it, is too long")
    return Selection(path, line, text, constraints=(text,))


def read_with(
    reader: Callable[[str, str], Iterable[Selection]], path: str, only_with: Sequence[str] = ()
) -> list[Selection]:
    """A reader gets the path and the text, and raises ValueError for what it cannot parse."""
    try:
        data = read_bytes(path)
        searchable = data.replace(b"\0", b"")  # so that a UTF-16 file is reported
        if only_with and not any(word.encode() in searchable for word in only_with):
            return []
        if len(data) > _LARGEST_FILE:
            raise ValueError(f"it is larger than the limit of {_LARGEST_FILE >> 20} MB")
        return list(reader(path, data.decode("utf-8-sig")))
    except OSError as error:
        return [unreadable(path, 1, str(error.strerror))]
    except UnicodeDecodeError:
        return [unreadable(path, 1, "it is not UTF-8")]
    except (ValueError, RecursionError) as error:
        return [unreadable(path, 1, str(error))]
