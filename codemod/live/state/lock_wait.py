"""Waits for state locks, within one limit for the whole run."""

from __future__ import annotations

import time
from collections.abc import Callable

from codemod.live.stacks.backend import CommandFailed

SECONDS_TO_WAIT = 30
_SECONDS_BETWEEN_TRIES = 1
_IS_LOCKED = r"Error (?:acquiring the state lock|locking state)"


class LockWait:
    """The limit starts with the first lock that is found held."""

    def __init__(self) -> None:
        self._deadline: float | None = None

    def until_free(self, write: Callable[[], None], *, has_own_limit: bool) -> None:
        """A -lock-timeout of the user's own takes the place of ours."""
        while True:
            try:
                return write()
            except CommandFailed as error:
                if has_own_limit or not error.says(_IS_LOCKED):
                    raise
                self._deadline = self._deadline or time.monotonic() + SECONDS_TO_WAIT
                if time.monotonic() >= self._deadline:
                    raise
            time.sleep(_SECONDS_BETWEEN_TRIES)
