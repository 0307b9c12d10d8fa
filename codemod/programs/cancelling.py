"""What a cancelled run needs in order to leave nothing half written, and no secret behind."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)]
_PREFIX = "codemod-"
_LOCK = ".codemod-lock"  # marks a private folder, and is locked for as long as its run is alive
_locks: set[int] = set()
_folders: list[str] = []


@contextmanager
def signals_held() -> Iterator[None]:
    """Ctrl-C and its like take effect once the block has ended."""
    received: list[int] = []

    def deliver() -> None:
        for number in received:
            signal.raise_signal(number)

    with ExitStack() as stack:
        stack.callback(deliver)
        for number in _STOP_SIGNALS:
            with suppress(ValueError):  # only the main thread gets signals
                if signal.getsignal(number) != signal.SIG_IGN:  # a program that starts now inherits that
                    previous = signal.signal(number, lambda number, _: received.append(number))
                    stack.callback(signal.signal, number, previous)
        yield


@contextmanager
def clearing_up_on_signals() -> Iterator[None]:
    """A cancelled job or a closed terminal counts as Ctrl-C. No second signal cuts the clearing up short."""

    def interrupt(*_: object) -> None:
        # Not "only once": Python drops an interrupt that comes inside a finalizer, and the next must still work.
        if not isinstance(sys.exception(), KeyboardInterrupt):
            raise KeyboardInterrupt

    with ExitStack() as stack:
        for number in _STOP_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                stack.callback(signal.signal, number, signal.signal(number, interrupt))
        yield


@contextmanager
def private_folder() -> Iterator[str]:
    """Only its owner can enter it, and it goes however the run ends: after `kill -9`, the next run removes it."""
    import tempfile

    _remove_abandoned(tempfile.gettempdir())
    stack = ExitStack()
    try:
        with signals_held():
            folder = os.path.realpath(tempfile.mkdtemp(prefix=_PREFIX))
            stack.callback(_remove_private, folder)
            _folders.append(folder)
            stack.callback(_folders.remove, folder)
            if sys.platform != "win32":
                lock, name = tempfile.mkstemp(dir=folder)
                stack.callback(os.close, lock)
                if _try_lock(lock):
                    os.rename(name, os.path.join(folder, _LOCK))  # only now, so that no other run finds it unlocked
                _locks.add(lock)
                stack.callback(_locks.discard, lock)
        yield folder
    finally:
        with signals_held():
            stack.close()


def private_folder_around(path: str) -> str:
    """The one of `private_folder` that holds a path. Without one, the path itself."""
    return next((folder for folder in _folders if path.startswith(folder + os.sep)), path)


def private_folder_locks() -> list[int]:
    """A program that inherits these file descriptors keeps other runs from removing this run's folders."""
    return list(_locks)


def _try_lock(descriptor: int) -> bool:
    import fcntl

    with suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _remove_abandoned(parent: str) -> None:
    """Removes this user's private folders whose runs were killed. They may hold copies of state."""
    from glob import escape, glob

    for path in glob(os.path.join(escape(parent), f"{_PREFIX}*", _LOCK)):
        folder = os.path.dirname(path)
        with suppress(OSError):
            if not os.path.islink(folder) and os.stat(folder).st_uid == os.getuid():
                with open(path, "r+b") as lock:
                    if _try_lock(lock.fileno()):
                        _remove_private(folder)


def _remove_private(folder: str) -> None:
    """The lock file goes last, so that a run that is killed even now leaves the rest to the next."""
    with suppress(FileNotFoundError):  # another run is removing it too
        for name in sorted(os.listdir(folder), key=lambda name: name == _LOCK):
            remove(os.path.join(folder, name))
        os.rmdir(folder)


def remove(path: str) -> None:
    """Removes a file, a link or a folder, read-only or not. It never follows a link."""
    import shutil

    if not os.path.isdir(path) or os.path.islink(path):
        with suppress(FileNotFoundError):
            os.unlink(path)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        os.chmod(path, 0o700)
        for parent, folders, files in os.walk(path):
            for inner in (os.path.join(parent, name) for name in folders + files):
                if not os.path.islink(inner):
                    os.chmod(inner, 0o700)
        shutil.rmtree(path)
