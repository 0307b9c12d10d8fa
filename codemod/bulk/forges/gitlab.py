"""GitLab, through `glab api`, which knows the user's logins, certificates and proxies."""

from __future__ import annotations

import json
import os
import shutil
from functools import cache
from urllib.parse import quote, urlencode

from codemod.bulk.forges.address import Address, first_set
from codemod.bulk.forges.forge import (
    CLOSED,
    MERGED,
    OPEN,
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

_PUBLIC_HOST = "gitlab.com"
# glab applies these to whichever host it is aimed at. They are meant for its default host.
_OF_THE_DEFAULT_HOST = (
    "GITLAB_TOKEN GITLAB_ACCESS_TOKEN OAUTH_TOKEN JOB_TOKEN GITLAB_API_HOST GITLAB_SUBFOLDER API_PROTOCOL "
    "GLAB_ENABLE_CI_AUTOLOGIN"
).split()
_STATES = {"opened": OPEN, "locked": OPEN, "merged": MERGED, "closed": CLOSED}  # locked: while it is being merged


class GitLab(Forge):
    seconds_between_posts = 1.0

    def __init__(self, project: str, server: Address, *, is_default_host: bool) -> None:
        require("glab")
        self.host, self._requests = server.host, f"projects/{quote(project, safe='')}/merge_requests"
        self._env: dict[str, str | None] = {} if is_default_host else dict.fromkeys(_OF_THE_DEFAULT_HOST)
        self._env["GITLAB_HOST"] = f"{server.host}/{server.path}".rstrip("/")
        if server.scheme:
            self._env["API_PROTOCOL"] = server.scheme

    def find(self, branch: str) -> list[PullRequest]:
        query = urlencode({"source_branch": branch, "state": "all", "per_page": 100})
        with parsed(self._api(f"{self._requests}?{query}"), "glab api") as requests:
            own = (each for each in requests if each["source_project_id"] == each["target_project_id"])
            return [PullRequest(each["web_url"], _STATES[each["state"]]) for each in own]

    def create(self, proposal: Proposal) -> str:
        fields = {
            "title": f"Draft: {proposal.title}" if proposal.is_draft else proposal.title,
            "description": proposal.body,
            "source_branch": proposal.branch,
            "target_branch": proposal.base,
        }
        with parsed(self._post(self._requests, fields), "glab api") as request:
            return str(request["web_url"])

    def comment(self, url: str, text: str) -> None:
        self._post(f"{self._requests}/{number_of(url)}/notes", {"body": text})

    def _post(self, endpoint: str, fields: dict[str, str]) -> str:
        with file_with(json.dumps(fields)) as body:
            return self._api(endpoint, "--method=POST", "--header=Content-Type: application/json", f"--input={body}")

    def _api(self, *arguments: str) -> str:
        """Outside any repository, as glab would take the host from its remotes."""
        return output_of("glab api", ["glab", "api", *arguments], os.sep, self._env)


def on_gitlab(address: Address) -> GitLab | None:
    """If its host is GitLab's own, is glab's default host, or is one that glab is logged in to."""
    if address.host == f"altssh.{_PUBLIC_HOST}":
        address = address._replace(host=_PUBLIC_HOST)
    if address.is_on(default := _default_host()):
        return GitLab(address.path_on(default), default, is_default_host=True)
    if address.host == _PUBLIC_HOST or _stored_setting("token", "--host", address.host):
        return GitLab(address.path, Address("", address.host, ""), is_default_host=False)
    return None


@cache
def _default_host() -> Address:
    named = first_set("GITLAB_HOST", "GITLAB_URI", "GL_HOST")
    if not named and first_set("GLAB_ENABLE_CI_AUTOLOGIN"):
        named = first_set("CI_SERVER_URL")
    return Address.of_server(named or _stored_setting("host") or _PUBLIC_HOST)


@cache
def _stored_setting(*arguments: str) -> str:
    if not shutil.which("glab"):
        return ""
    done = process.run(["glab", "config", "get", *arguments], os.sep, dict.fromkeys(_OF_THE_DEFAULT_HOST))
    return "" if done.returncode else done.stdout.decode(errors="replace").strip()
