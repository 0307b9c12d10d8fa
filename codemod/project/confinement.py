"""In `bulk` the code is someone else's and the reports are published, so it may read nothing outside its clone."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_clones: tuple[str, ...] = ()  # a process works on one repository at a time


@contextmanager
def confined_to(*clones: str) -> Iterator[None]:
    """Several only for the analysis of a library with its callers, whose text is then kept out of the reports."""
    global _clones
    previous, _clones = _clones, tuple(os.path.join(os.path.realpath(clone), "") for clone in clones)
    _is_inside_folder.cache_clear()
    try:
        yield
    finally:
        _clones = previous
        _is_inside_folder.cache_clear()


def is_confined() -> bool:
    return bool(_clones)


def may_read(path: str) -> bool:
    """The clone's .git folder counts as outside: it holds this machine's settings."""
    if not _clones:
        return True
    folder, _, name = path.rpartition(os.sep)
    is_plain = name.lower() not in ("", ".", "..", ".git") and folder.startswith(os.sep)
    return (is_plain and _is_inside_folder(folder) and not os.path.islink(path)) or _is_inside(path)


def _is_inside(path: str) -> bool:
    real = os.path.join(os.path.realpath(path), "")
    return any(real.startswith(top) and ".git" not in real[len(top) :].lower().split(os.sep) for top in _clones)


_is_inside_folder = cache(_is_inside)  # asked once for all its files: no link changes while a repository is read
