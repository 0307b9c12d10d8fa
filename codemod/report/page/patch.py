"""A patch as runs of numbered lines, which the page can put side by side."""

from __future__ import annotations

import codecs
import os
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from unidiff.patch import Hunk, Line, PatchSet


class LineRun(NamedTuple):
    """Lines that stay, or lines that go and those that take their place."""

    old_start: int
    new_start: int
    old: list[str]
    new: list[str]
    is_change: bool

    def has_old_line(self, line: int) -> bool:
        return 0 <= line - self.old_start < len(self.old)


class FileDiff(NamedTuple):
    path: str
    labels: list[str]  # what its lines do not show, such as "deleted"
    hunks: list[list[LineRun]]

    @property
    def changes(self) -> list[LineRun]:
        return [run for hunk in self.hunks for run in hunk if run.is_change]


def read_patch(patch: bytes) -> Iterator[FileDiff]:
    for file in PatchSet(patch.decode(errors="surrogateescape")):
        facts = {
            "new": file.source_file == "/dev/null",
            "deleted": file.target_file == "/dev/null",
            "executable": file.target_mode == "100755",
            "binary": file.is_binary_file,
        }
        labels = [label for label, holds in facts.items() if holds]
        yield FileDiff(_unquoted(file.path), labels, [list(_runs(hunk)) for hunk in file])


def _unquoted(path: str) -> str:
    if not path.startswith('"'):
        return path
    return os.fsdecode(codecs.decode(os.fsencode(path[1:-1]), "unicode_escape").encode("latin-1"))


def _runs(hunk: Hunk) -> Iterator[LineRun]:
    old_start, new_start = hunk.source_start, hunk.target_start
    code = (line for line in hunk if line.source_line_no or line.target_line_no)  # not "No newline at end of file"
    for is_change, group in groupby(code, lambda line: not line.is_context):
        lines = list(group)
        old = [_text(line) for line in lines if not line.is_added]
        new = [_text(line) for line in lines if not line.is_removed] if is_change else old
        yield LineRun(old_start, new_start, old, new, is_change)
        old_start, new_start = old_start + len(old), new_start + len(new)


def _text(line: Line) -> str:
    text = line.value.removesuffix("\n").removesuffix("\r").removeprefix("\ufeff")
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
