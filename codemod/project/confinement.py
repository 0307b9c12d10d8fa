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
    _real_folder.cache_clear()
    try:
        yield
    finally:
        _clones = previous


def is_confined() -> bool:
    return bool(_clones)


@cache
def _real_folder(path: str) -> str:
    """Asked once for all its files. No link changes while a repository is read."""
    return os.path.realpath(path)


def may_read(path: str) -> bool:
    """The clone's .git folder counts as outside: it holds this machine's settings."""
    if not _clones:
        return True
    folder, name = os.path.split(path)
    is_plain = name not in ("", ".", "..") and os.path.isabs(path) and not os.path.islink(path)
    real = os.path.join(_real_folder(folder), name, "") if is_plain else os.path.join(os.path.realpath(path), "")
    return any(real.startswith(top) and ".git" not in real[len(top) :].lower().split(os.sep) for top in _clones)
