"""Gitea and Forgejo, through the HTTP API that they share."""

from __future__ import annotations

import json
import re
from base64 import b64encode
from functools import cache, cached_property
from http.client import HTTPException
from itertools import count
from typing import Any
from urllib import request
from urllib.error import HTTPError

from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.forges.address import Address, first_set
from codemod.bulk.forges.forge import MERGED, Forge, Proposal, PullRequest, number_of, parsed, refusal
from codemod.bulk.git import Git
from codemod.project.redact import without_credentials

_PUBLIC_HOSTS = ("codeberg.org", "gitea.com")
_SERVERS_AND_TOKENS = (("GITEA_HOST", "GITEA_TOKEN"), ("FORGEJO_HOST", "FORGEJO_TOKEN"))
_SECONDS_FOR_A_PROBE = 10


class Gitea(Forge):
    """`server` is the forge's URL. Without `token`, it logs in as git does for `url`."""

    seconds_between_posts = 1.0

    def __init__(self, server: str, repository: str, url: str, token: str = "") -> None:
        self.host, self._api = Address.of(server).host, f"{server}/api/v1/repos/{repository}"
        self._url = url if Address.of(url).scheme else f"{server}/{repository}.git"
        self._token = token

    def find(self, branch: str) -> list[PullRequest]:
        """The API has no filter by branch, so this reads every page."""
        found: list[PullRequest] = []
        for page in count(1):
            with parsed(self._call(f"pulls?state=all&limit=50&page={page}"), self.host) as pulls:
                if not pulls:
                    break
                # `ref` no longer names a branch that was deleted, but `label` does.
                own = (p for p in pulls if p and p["head"]["repo_id"] == p["base"]["repo_id"])
                found += [_pull_request(p) for p in own if p["head"]["label"] == branch]
        return found

    def state_of(self, url: str, branch: str) -> str:
        with parsed(self._call(f"pulls/{number_of(url)}"), self.host) as pull:
            return _pull_request(pull).state

    def create(self, proposal: Proposal) -> str:
        title = f"WIP: {proposal.title}" if proposal.is_draft else proposal.title
        fields = {"title": title, "body": proposal.body, "head": proposal.branch, "base": proposal.base}
        with parsed(self._call("pulls", fields), self.host) as pull:
            return str(pull["html_url"])

    def comment(self, url: str, text: str) -> None:
        self._call(f"issues/{number_of(url)}/comments", {"body": text})

    @cached_property
    def _authorization(self) -> str:
        if self._token:
            return f"token {self._token}"
        if login := Git(".", self._url).stored_login():
            return f"Basic {b64encode(login).decode()}"
        raise RepositoryFailure(f"there is no token for {self.host}; set GITEA_HOST to its address, and GITEA_TOKEN")

    def _call(self, endpoint: str, fields: dict[str, str] | None = None) -> bytes:
        headers = {"Authorization": self._authorization, "Content-Type": "application/json"}
        call = request.Request(f"{self._api}/{endpoint}", json.dumps(fields).encode() if fields else None, headers)
        try:
            with _opener().open(call) as answer:
                return bytes(answer.read())
        except HTTPError as error:
            moved = error.headers["Location"]
            said = f"it has moved to {moved}; list its new address" if moved else error.read().decode(errors="replace")
            said = f"HTTP {error.code}: {said}"
        except (OSError, HTTPException) as error:
            said = str(error)
        except ValueError:  # whose message would quote the token
            said = "its address or its token has a character that HTTP does not allow"
        said = said.replace(self._authorization.partition(" ")[2], "***")
        raise refusal(f"a request to {self.host}", without_credentials(said, [self._url]))


def _pull_request(pull: Any) -> PullRequest:
    return PullRequest(pull["html_url"], MERGED if pull["merged"] else pull["state"])


def on_gitea(address: Address, url: str) -> Gitea | None:
    """If its host is a public Gitea or Forgejo, or is named by GITEA_HOST or FORGEJO_HOST."""
    for host_variable, token_variable in _SERVERS_AND_TOKENS:
        if address.is_on(named := Address.of_server(first_set(host_variable))):
            server = f"{named.scheme or address.scheme or 'https'}://{named.host}/{named.path}".rstrip("/")
            return Gitea(server, address.path_on(named), url, first_set(token_variable).strip())
    return Gitea(f"https://{address.host}", address.path, url) if address.host in _PUBLIC_HOSTS else None


def found_on_gitea(address: Address, url: str) -> Gitea | None:
    """If the server of a web address answers as Gitea does. It is asked without credentials."""
    if address.scheme and (parts := re.fullmatch(r"(?:(.*)/)?([^/]+/[^/]+)", address.path)):
        server = f"{address.scheme}://{address.host}/{parts[1] or ''}".rstrip("/")
        if _answers_as_gitea(server):
            return Gitea(server, parts[2], url)
    return None


@cache
def _answers_as_gitea(server: str) -> bool:
    try:
        try:
            with _opener().open(f"{server}/api/v1/version", timeout=_SECONDS_FOR_A_PROBE) as answer:
                return "version" in json.load(answer)
        except HTTPError as error:
            return b"Only signed in user" in error.read()  # with REQUIRE_SIGNIN_VIEW
    except (OSError, HTTPException, ValueError, TypeError):
        return False


class _NoRedirects(request.HTTPRedirectHandler):
    """A redirect would carry the token to whichever host it names."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def _opener() -> request.OpenerDirector:
    # Proxies come only from the environment, as for git: asking macOS for them crashes a forked process.
    return request.build_opener(_NoRedirects, request.ProxyHandler(request.getproxies_environment()))
