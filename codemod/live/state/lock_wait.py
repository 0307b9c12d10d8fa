"""Waits for state locks, within one limit for the whole run."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping

from codemod.live.stacks.backend import CommandFailed

SECONDS_TO_WAIT = 30
_SECONDS_BETWEEN_TRIES = 1
_IS_LOCKED = r"Error (?:acquiring the state lock|locking state)"


class LockWait:
    """The limit starts with the first lock that is found held."""

    def __init__(self) -> None:
        self._deadline: float | None = None

    def until_free(self, write: Callable[[], None], env: Mapping[str, str]) -> None:
        """A -lock-timeout of the user's own takes the place of ours."""
        standing = (value for name, value in {**os.environ, **env}.items() if name.startswith("TF_CLI_ARGS_state"))
        has_own_limit = any("-lock-timeout" in value for value in standing)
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
