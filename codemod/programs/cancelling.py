"""What a cancelled run needs in order to leave nothing half written, and no secret behind."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)]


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
    """Only its owner can enter it, and it goes however the run ends."""
    import tempfile

    folder = None
    try:
        with signals_held():
            folder = tempfile.TemporaryDirectory(prefix="codemod-")
        yield os.path.realpath(folder.name)
    finally:
        with signals_held():
            if folder:
                folder.cleanup()
