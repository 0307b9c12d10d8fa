"""In `bulk` the code is someone else's and the reports are published, so it may read nothing outside its clone."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import NamedTuple


class _Confinement(NamedTuple):
    """No file or link changes while it lasts, so what is found is kept."""

    tops: tuple[str, ...]  # each ends in a separator
    folders: dict[str, bool]  # whether each may be read
    contents: dict[str, tuple[str, bytes]]


_current: _Confinement | None = None  # a process works on one repository at a time


@contextmanager
def confined_to(*clones: str) -> Iterator[None]:
    """Several only for the analysis of a library with its callers, whose text is then kept out of the reports."""
    global _current
    previous, tops = _current, tuple(map(_real_top, clones))
    if previous is None or previous.tops != tops:
        _current = _Confinement(tops, {top[:-1]: True for top in tops}, {})
    try:
        yield
    finally:
        _current = previous


@cache
def _real_top(clone: str) -> str:
    return os.path.join(os.path.realpath(clone), "")


def also_reading(*folders: str) -> AbstractContextManager[None]:
    """Widens a confinement, if there is one, to folders of our own."""
    return confined_to(*_current.tops, *folders) if _current else nullcontext()


def is_confined() -> bool:
    return _current is not None


def known_contents() -> dict[str, tuple[str, bytes]]:
    """Where to keep the files that were read. Outside a confinement nothing stays."""
    return _current.contents if _current else {}


def may_read(path: str) -> bool:
    """The clone's .git folder counts as outside: it holds this machine's settings."""
    if _current is None:
        return True
    tops, folders = _current.tops, _current.folders
    folder, _, name = path.rpartition(os.sep)
    if name.lower() not in ("", ".", "..", ".git") and path.startswith(tops):
        if folder not in folders:
            folders[folder] = may_read(folder)
        if folders[folder] and not os.path.islink(path):
            return True
    real = os.path.join(os.path.realpath(path), "")
    return any(real.startswith(top) and ".git" not in real[len(top) :].lower().split(os.sep) for top in tops)
