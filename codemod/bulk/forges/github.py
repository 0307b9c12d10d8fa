"""GitHub and GitHub Enterprise, through gh."""

from __future__ import annotations

import os
import shutil
from functools import cache

from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.forges.address import Address, first_set
from codemod.bulk.forges.forge import (
    HOW_TO_NAME_ONE,
    Forge,
    Proposal,
    PullRequest,
    file_with,
    number_of,
    output_of,
    parsed,
    require,
)
from codemod.programs import process

_PUBLIC_HOST, _CLOUD_SUFFIX = "github.com", ".ghe.com"
_CLOUD_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN")
_SERVER_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_ADVICE = {
    "draft pull requests are not supported": "pass --no-draft",
    "known github host": f"for another forge, {HOW_TO_NAME_ONE}",
}


class GitHub(Forge):
    """Without `address`, gh finds the repository from the clone's origin, and so resolves an ssh host alias."""

    def __init__(self, clone: str, address: Address | None = None) -> None:
        require("gh")
        self.host = address.host if address else _PUBLIC_HOST
        self._folder = clone if os.path.isdir(clone) or not address else os.sep  # a clone may have been deleted
        self._env: dict[str, str | None] = {"GH_PROMPT_DISABLED": "1"}
        if address:
            self._env |= dict.fromkeys(_tokens_for_other_hosts(self.host))
            self._env |= {"GH_HOST": self.host, "GH_REPO": f"{self.host}/{address.path}"}

    def find(self, branch: str) -> list[PullRequest]:
        listing = self._gh("list", "--head", branch, "--state", "all", "--json", "url,state,isCrossRepository")
        with parsed(listing, "gh pr list") as pulls:
            return [PullRequest(p["url"], str(p["state"]).lower()) for p in pulls if not p["isCrossRepository"]]

    def create(self, proposal: Proposal) -> str:
        options = ["--base", proposal.base, "--head", proposal.branch, "--title", proposal.title]
        if proposal.is_draft:
            options.append("--draft")
        with file_with(proposal.body) as body:
            return self._gh("create", *options, "--body-file", body).rpartition("\n")[2]

    def comment(self, url: str, text: str) -> None:
        pull = number_of(url) if ":" in self.host else url  # gh drops the port of a URL, and would ask another server
        with file_with(text) as body:
            self._gh("comment", pull, "--body-file", body)

    def _gh(self, command: str, *arguments: str) -> str:
        try:
            return output_of(f"gh pr {command}", ["gh", "pr", command, *arguments], self._folder, self._env)
        except RepositoryFailure as failure:
            for words, advice in _ADVICE.items():
                if words in str(failure).lower():
                    raise RepositoryFailure(f"{str(failure).rstrip('.')}; {advice}") from None
            raise


def on_github(address: Address, clone: str) -> GitHub | None:
    """If its host is GitHub's own, is named by GH_HOST, or is one that gh is logged in to."""
    if address.host in (_PUBLIC_HOST, f"ssh.{_PUBLIC_HOST}", f"www.{_PUBLIC_HOST}"):
        return GitHub(clone, address._replace(host=_PUBLIC_HOST))
    if address.is_on(named := Address.of_server(first_set("GH_HOST"))):
        return GitHub(clone, address._replace(host=named.host))
    if address.host.endswith(_CLOUD_SUFFIX) or _has_login(address.host):
        return GitHub(clone, address)
    return None


@cache
def _has_login(host: str) -> bool:
    command, env = ["gh", "auth", "token", "--hostname", host], dict.fromkeys(_CLOUD_TOKENS + _SERVER_TOKENS)
    return bool(shutil.which("gh")) and process.run(command, None, env).returncode == 0


def _tokens_for_other_hosts(host: str) -> tuple[str, ...]:
    """gh would send these to any host of their kind. They are for GH_HOST, or else for github.com."""
    named = Address.of_server(first_set("GH_HOST")).host
    if host == named:
        return ()
    if host == _PUBLIC_HOST and not named.endswith(_CLOUD_SUFFIX):
        return _SERVER_TOKENS
    return _CLOUD_TOKENS + _SERVER_TOKENS
