"""--pr-command: a command of the user's opens the pull requests on any other forge."""

from __future__ import annotations

import os
import re
import shlex

from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.forges.forge import Forge, Proposal, PullRequest, file_with, output_of
from codemod.project.redact import without_credentials


class Command(Forge):
    """It can only open one. The record keeps that from happening twice, and git shows the merge."""

    can_list = False

    def __init__(self, command: str, clone: str) -> None:
        self._command, self._clone = _with_full_path(command), clone

    def find(self, branch: str) -> list[PullRequest]:
        return []

    def comment(self, url: str, text: str) -> None:
        """The message of the new commit says the same."""

    def create(self, proposal: Proposal) -> str:
        with file_with(proposal.body) as body:
            env = {
                "CODEMOD_PR_TITLE": proposal.title,
                "CODEMOD_PR_BODY_FILE": body,
                "CODEMOD_PR_BRANCH": proposal.branch,
                "CODEMOD_PR_BASE": proposal.base,
                "CODEMOD_PR_DRAFT": "true" if proposal.is_draft else "false",
            }
            printed = output_of("--pr-command", ["/bin/sh", "-c", self._command], self._clone, env)
        if addresses := re.findall(r"[a-z]+://[^\s\"'<>]+", printed):
            return without_credentials(addresses[-1])
        raise RepositoryFailure(
            "--pr-command printed no address, so the next run calls it again; make it print the pull request's"
        )


def _with_full_path(command: str) -> str:
    """In the clone, ./open-pr would name a file of that repository, and not the user's script."""
    if os.sep in command and os.path.isfile(command):
        return shlex.quote(os.path.abspath(command))
    if re.match(r"""\s*["']?[\w.][\w.-]*/""", command):
        return f"{shlex.quote(os.getcwd())}/{command.lstrip()}"
    return command
