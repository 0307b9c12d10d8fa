"""Keeps other runs and signals away while files are saved."""

from __future__ import annotations

import errno
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

PATIENCE_SECONDS = 30.0
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")


@contextmanager
def signals_held() -> Iterator[None]:
    """Ctrl-C and its like take effect once the block has ended."""
    received: list[int] = []

    def deliver() -> None:
        for number in received:
            signal.raise_signal(number)

    with ExitStack() as stack:
        stack.callback(deliver)
        for number in (getattr(signal, name) for name in _STOP_SIGNALS if hasattr(signal, name)):
            with suppress(ValueError):  # only the main thread gets signals
                previous = signal.signal(number, lambda number, _: received.append(number))
                stack.callback(signal.signal, number, previous)
        yield


@contextmanager
def tree_locked(folder: str) -> Iterator[None]:
    """Waits until no other run works in this folder, below it or above it. The system unlocks if we die."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    with ExitStack() as stack:
        for place in _lock_places(folder):
            while not _try_lock(place, stack, exclusive=place == folder):
                if time.monotonic() > deadline:
                    raise OSError(errno.EBUSY, "another program holds a lock on it", place)
                time.sleep(0.01)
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
