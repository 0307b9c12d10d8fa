"""The two ways in which a run goes wrong."""

import errno
import os

# Git and the workers report a failure only as text.
_SIGNS_OF_A_MACHINE_FAULT = (
    "a fault in codemod",
    "out of memory",
    "killed or crashed",
    os.strerror(errno.ENOMEM),
    os.strerror(errno.ENOSPC),
    os.strerror(errno.EDQUOT),
)


def is_machine_fault(problem: str) -> bool:
    """Whether a repository failed through no fault of its own or of its remote."""
    return any(words.lower() in problem.lower() for words in _SIGNS_OF_A_MACHINE_FAULT)


class CannotStart(Exception):
    """No repository can be worked on."""


class RepositoryFailure(Exception):
    """One repository cannot go on. The others do."""
