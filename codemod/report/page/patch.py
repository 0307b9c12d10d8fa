"""Reads back the diffs that `codemod.output.diff` writes."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

# A removed "-- a" above an added "++ b" is no header, as context would follow it, not a hunk.
_FILE = re.compile(rb"^--- (.*)\n\+\+\+ (.*)\n(?=@@ )", re.MULTILINE)
_HUNK = re.compile(r"^@@ -(\d+)\S* \+(\d+)\S* @@.*\n", re.MULTILINE)
_RUN = re.compile(r"((?: .*\n)+)|(?=[-+])((?:-.*\n)*)((?:\+.*\n)*)")
_NOT_CODE = re.compile(r"^\\.*\n|\r$|(?<=^.)\ufeff", re.MULTILINE)  # "No newline at end of file", CR and BOM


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
    is_deleted: bool
    hunks: list[list[LineRun]]

    @property
    def changes(self) -> list[LineRun]:
        return [run for hunk in self.hunks for run in hunk if run.is_change]


def read_patch(patch: bytes) -> Iterator[FileDiff]:
    parts = _FILE.split(patch)
    for before, after, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        hunks = _HUNK.split(_NOT_CODE.sub("", body.decode(errors="backslashreplace")))
        runs = map(_runs, map(int, hunks[1::3]), map(int, hunks[2::3]), hunks[3::3])
        yield FileDiff(_path(before), after == b"/dev/null", list(runs))


def _path(label: bytes) -> str:
    if label.startswith(b'"'):
        label = codecs.decode(label[1:-1], "unicode_escape").encode("latin-1")
    else:
        label = label.removesuffix(b"\t")
    return os.fsdecode(label.removeprefix(b"a/"))


def _runs(old_start: int, new_start: int, hunk: str) -> list[LineRun]:
    runs = []
    for kept, removed, added in _RUN.findall(hunk):
        old = _lines(kept or removed)
        new = old if kept else _lines(added)
        runs.append(LineRun(old_start, new_start, old, new, is_change=not kept))
        old_start, new_start = old_start + len(old), new_start + len(new)
    return runs


def _lines(marked: str) -> list[str]:
    return [line[1:] for line in marked.split("\n")[:-1]]
