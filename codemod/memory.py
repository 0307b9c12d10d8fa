"""Under a limit such as `ulimit -v`, raises MemoryError while there is still memory to report it.

Once the last byte is gone, CPython cannot build a traceback and aborts, and tree-sitter crashes.
"""

from __future__ import annotations

import mmap
import os
import sys

_RESERVE = 16 << 20
_CPU_SECONDS_BETWEEN_CHECKS = 0.005
_CPU_SECONDS_TO_UNWIND = 2.0


def check_room(size: int) -> None:
    """Raises MemoryError unless this many more bytes can be had. They are only mapped, never touched."""
    try:
        mmap.mmap(-1, size, access=mmap.ACCESS_COPY).close()
    except OSError:
        raise MemoryError from None


def watch() -> None:
    """Starts the checks, also in each worker that is forked later. Without a limit, it does nothing."""
    if _is_limited():
        import signal

        signal.signal(signal.SIGVTALRM, _check)
        os.register_at_fork(after_in_child=_check_in)
        _check_in()


def stop_watching() -> None:
    if _is_limited():
        _check_in(0)


def _is_limited() -> bool:
    if sys.platform != "linux":  # the others do not enforce these limits
        return False
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return any(limit != resource.RLIM_INFINITY for limit in limits)


def _check_in(seconds: float = _CPU_SECONDS_BETWEEN_CHECKS) -> None:
    import signal

    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, _CPU_SECONDS_BETWEEN_CHECKS)


def _check(*_: object) -> None:
    try:
        check_room(_RESERVE)
    except MemoryError:
        _check_in(_CPU_SECONDS_TO_UNWIND)
        raise
