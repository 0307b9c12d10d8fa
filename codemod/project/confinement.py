"""In `bulk` the code is someone else's and the reports are published, so it may read nothing outside its clone."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

_clone: str | None = None  # a process works on one repository at a time


@contextmanager
def confined_to(clone: str) -> Iterator[None]:
    global _clone
    previous, _clone = _clone, os.path.join(os.path.realpath(clone), "")
    try:
        yield
    finally:
        _clone = previous


def is_confined() -> bool:
    return _clone is not None


def may_read(path: str) -> bool:
    """The clone's .git folder counts as outside: it holds this machine's settings."""
    if _clone is None:
        return True
    real = os.path.join(os.path.realpath(path), "")
    return real.startswith(_clone) and ".git" not in real[len(_clone) :].lower().split(os.sep)
