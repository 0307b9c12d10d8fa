"""Keeps other runs away while files are saved."""

from __future__ import annotations

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

PATIENCE_SECONDS = 30.0


@cache
def _pauses() -> list[float]:
    """Those of this run so far. All its modules share one patience, or a held lock would cost that much for each."""
    return []


@contextmanager
def tree_locked(folder: str) -> Iterator[None]:
    """Waits until no other run works in this folder, below it or above it. The system unlocks if we die."""
    with ExitStack() as stack:
        for place in _lock_places(folder):
            while not _try_lock(place, stack, exclusive=place == folder):
                if sum(_pauses()) >= PATIENCE_SECONDS:
                    raise OSError(errno.EBUSY, "another program holds a lock on it", place)
                started = time.monotonic()
                time.sleep(0.01)
                _pauses().append(time.monotonic() - started)
        yield


if sys.platform == "win32":
    import msvcrt
    import tempfile

    def _lock_places(folder: str) -> list[str]:
        """Folders cannot be locked here, so all of a user's runs take turns."""
        return [os.path.join(tempfile.gettempdir(), "tf-template-codemod.lock")]

    def _try_lock(place: str, stack: ExitStack, *, exclusive: bool) -> bool:
        descriptor = os.open(place, os.O_CREAT | os.O_RDWR)
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError:
            os.close(descriptor)
            return False
        stack.callback(os.close, descriptor)
        return True

else:
    import fcntl

    def _lock_places(folder: str) -> list[str]:
        """From the top down, so that two runs never wait for each other."""
        parent = os.path.dirname(folder)
        return [folder] if parent == folder else [*_lock_places(parent), folder]

    def _try_lock(place: str, stack: ExitStack, *, exclusive: bool) -> bool:
        try:
            descriptor = os.open(place, os.O_RDONLY)
        except PermissionError:
            return True  # a folder above ours that we may pass through but not read
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return False
        except OSError:
            pass  # a file system without locks: each file is still compared before it is replaced
        stack.callback(os.close, descriptor)
        return True
