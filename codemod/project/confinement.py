"""In `bulk` the code is someone else's and the reports are published, so it may read nothing outside its clone."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

_clones: tuple[str, ...] = ()  # a process works on one repository at a time


@contextmanager
def confined_to(*clones: str) -> Iterator[None]:
    """Several only for the analysis of a library with its callers, whose text is then kept out of the reports."""
    global _clones
    previous, _clones = _clones, tuple(os.path.join(os.path.realpath(clone), "") for clone in clones)
    try:
        yield
    finally:
        _clones = previous


def is_confined() -> bool:
    return bool(_clones)


def may_read(path: str) -> bool:
    """The clone's .git folder counts as outside: it holds this machine's settings."""
    if not _clones:
        return True
    real = os.path.join(os.path.realpath(path), "")
    return any(real.startswith(top) and ".git" not in real[len(top) :].lower().split(os.sep) for top in _clones)
