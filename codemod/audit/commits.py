"""The commits that removed blocks of the provider."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

from codemod.archived import TEMPLATE_TYPES
from codemod.programs.git import History
from codemod.project.files import CONFIG_SUFFIXES

_TYPES = "|".join(TEMPLATE_TYPES)
# A block's header, or its type as a key in JSON.
_HEADER = rf'\ufeff?\s*(?:(?:data|resource)\s+"?({_TYPES})"?\s+"?([\w-]+)|.*"({_TYPES})"\s*:)'


class Commit(NamedTuple):
    id: str
    parent: str
    date: str
    subject: str


def removing_commits(history: History) -> list[Commit]:
    """The commits that removed a block, oldest first. A merge counts for what all its parents had; a move never."""
    patch = ("-c", "--unified=0", "--no-color", "--no-ext-diff", "--no-textconv", "--find-renames")
    which = ("--full-history", "--reverse", f"-G{_TYPES}", "HEAD", "--", *(f"*{end}" for end in CONFIG_SUFFIXES))
    found = []
    for entry in history.run("log", "--format=%x00%H %P%n%cs%n%s", *patch, *which).split("\0")[1:]:
        ids, date, subject, diff = [*entry.split("\n", 3), ""][:4]
        own, *parents = ids.split()
        gone, new = (Counter(re.findall(rf"(?m)^[{sign}]{{{len(parents)}}}{_HEADER}", diff)) for sign in "-+")
        if gone - new:
            found.append(Commit(own, parents[0], date, subject))
    return found


def changed_files(history: History, commit: Commit) -> dict[str, str]:
    """The names that a commit changed, each with git's letter for how."""
    fields = history.records("diff-tree", "-r", "-z", "--name-status", "--no-renames", commit.parent, commit.id)
    return dict(zip(fields[1::2], fields[::2], strict=True))
