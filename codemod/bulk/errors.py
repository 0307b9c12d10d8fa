"""The two ways in which a run goes wrong."""

import errno
import os

# Only words come back from git and from a worker.
_OF_THE_MACHINE = (
    "a fault in codemod",
    "out of memory",
    "killed or crashed",
    os.strerror(errno.ENOMEM),
    os.strerror(errno.ENOSPC),
    os.strerror(errno.EDQUOT),
)


def is_of_the_machine(problem: str) -> bool:
    """Whether a repository failed through no fault of its own or of its remote."""
    return any(words.lower() in problem.lower() for words in _OF_THE_MACHINE)


class CannotStart(Exception):
    """No repository can be worked on."""


class RepositoryFailure(Exception):
    """One repository cannot go on. The others do."""
