"""The commits that removed blocks of the provider."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

from codemod.programs.git import History
from codemod.project.files import CONFIG_SUFFIXES
from codemod.verify.modules import TEMPLATE_TYPES

_TYPES = "|".join(TEMPLATE_TYPES)
# A block's header, or its type as a key in JSON.
_HEADER = re.compile(
    rf'^([-+])\ufeff?\s*(?:(?:data|resource)\s+"?({_TYPES})"?\s+"?([\w-]+)|.*"({_TYPES})"\s*:)', re.MULTILINE
)


class Commit(NamedTuple):
    id: str
    parent: str
    date: str
    subject: str


def removing_commits(history: History) -> list[Commit]:
    """Oldest first. The commits of a merged branch count one by one. Moving a block to another file is no removal."""
    patch = ("--patch", "--unified=0", "--no-color", "--no-ext-diff", "--no-textconv", "--find-renames")
    which = (
        "--no-merges",
        "--full-history",
        "--reverse",
        f"-G{_TYPES}",
        "HEAD",
        "--",
        *(f"*{s}" for s in CONFIG_SUFFIXES),
    )
    found = []
    for entry in history.run("log", "--format=%x00%H %P%n%cs%n%s", *patch, *which).split("\0")[1:]:
        ids, date, subject, diff = [*entry.split("\n", 3), ""][:4]
        headers = {sign: Counter(m.groups()[1:] for m in _HEADER.finditer(diff) if m[1] == sign) for sign in "-+"}
        if headers["-"] - headers["+"] and ids.split()[1:]:
            found.append(Commit(ids.split()[0], ids.split()[1], date, subject))
    return found
