"""What `bulk` needs of a forge, and what the forges share."""

from __future__ import annotations

import json
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

from codemod.bulk.errors import RepositoryFailure
from codemod.programs import process

OPEN, MERGED, CLOSED = "open", "merged", "closed"
HOW_TO_NAME_ONE = "log in with gh or glab, set GH_HOST, GITLAB_HOST or GITEA_HOST, or pass --pr-command"

_SIGNS_OF_A_RATE_LIMIT = ("rate limit", "submitted too quickly", "http 429")
_PLAIN_OUTPUT = dict.fromkeys(["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "GLAB_DEBUG_HTTP", "DEBUG"])
_LONGEST_MESSAGE = 1000


class PullRequest(NamedTuple):
    url: str
    state: str  # OPEN, MERGED or CLOSED


class Proposal(NamedTuple):
    """A pull request that is to be opened."""

    title: str
    body: str
    branch: str
    base: str
    is_draft: bool


class RateLimited(RepositoryFailure):
    """The forge asks to try again later."""


class Forge(ABC):
    """The pull requests of one repository. Each method raises RepositoryFailure where the forge does not answer."""

    host = ""  # repositories on one host share its rate limit
    seconds_between_posts = 8.0  # 450 an hour, where GitHub allows 500
    can_list = True

    @abstractmethod
    def find(self, branch: str) -> list[PullRequest]:
        """The pull requests from this branch of the repository itself, and not of a fork."""

    @abstractmethod
    def create(self, proposal: Proposal) -> str:
        """Returns the new pull request's address."""

    @abstractmethod
    def comment(self, url: str, text: str) -> None: ...

    def state_of(self, url: str, branch: str) -> str:
        """Empty if it was deleted."""
        for pull in self.find(branch):
            if number_of(pull.url) == number_of(url):  # the address changes when a repository is renamed
                return pull.state
        return ""


def number_of(url: str) -> str:
    if not (found := re.search(r"/([0-9]+)/?$", url)):
        raise RepositoryFailure(f"{url} is not the address of a pull request")
    return found[1]


def refusal(doing: str, said: str) -> RepositoryFailure:
    said = " ".join(said.split())
    kind = RateLimited if any(sign in said.lower() for sign in _SIGNS_OF_A_RATE_LIMIT) else RepositoryFailure
    return kind(f"{doing} failed: {said[:_LONGEST_MESSAGE]}")


def require(program: str) -> None:
    if not shutil.which(program):
        raise RepositoryFailure(f"cannot find {program} on PATH")


def output_of(doing: str, command: Sequence[str], folder: str, env: process.Environment) -> str:
    done = process.run(command, folder, {**_PLAIN_OUTPUT, **env})
    if done.returncode:
        said = b" ".join([done.stderr, done.stdout]).decode(errors="replace").strip()
        raise refusal(doing, said or f"exit code {done.returncode}")
    return done.stdout.decode(errors="replace").strip()


@contextmanager
def file_with(text: str) -> Iterator[str]:
    with NamedTemporaryFile("w", encoding="utf-8", errors="backslashreplace", prefix="codemod-pr-") as file:
        file.write(text)
        file.flush()
        yield os.path.abspath(file.name)


@contextmanager
def parsed(answer: str | bytes, source: str) -> Iterator[Any]:
    """A forge's JSON. It is a failure if the block finds another shape than it expects."""
    try:
        yield json.loads(answer)
    except (ValueError, LookupError, TypeError):
        raise RepositoryFailure(f"{source} gave an answer that cannot be read: {answer[:200]!r}") from None
