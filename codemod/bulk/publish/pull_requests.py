"""Opens draft pull requests through gh, one at a time."""

from __future__ import annotations

import json
import os
import subprocess
import time

from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.git import program
from codemod.bulk.graph.facts import RaisedPin
from codemod.bulk.publish.describe import TITLE, pins_text
from codemod.bulk.workdir import Record, write_whole

# GitHub asks for at least a minute after a rate limit, and for longer each time.
_WAITS_WHEN_LIMITED = (60, 120, 240)
_LIMITED = ("rate limit", "submitted too quickly", "http 429")


class _RateLimited(RepositoryFailure):
    pass


def _key(pin: RaisedPin) -> str:
    return f"{pin.module} {pin.address} {pin.new}"


def _is_later_wave(record: Record) -> bool:
    """Whether it has new pins, or calls listed modules and was migrated again since its pull request."""
    return bool(set(map(_key, record.raised)) - set(record.announced) or (record.dependencies and record.pull_request))


class PullRequests:
    def __init__(self, *, interval: float, timeout: float) -> None:
        self.interval, self.timeout = interval, timeout
        self._not_before = 0.0
        self._limit: _RateLimited | None = None

    def open(self, clone: str, record: Record, text: str) -> str:
        """The URL of the branch's one pull request, which may have been there already."""
        if self._limit:
            raise RepositoryFailure(f"not tried, as the rate limit did not lift; run again later. {self._limit}")
        waits = list(_WAITS_WHEN_LIMITED)
        while True:
            try:
                if url := self._existing(clone, record):
                    self._announce_pins(clone, record, url)
                else:
                    url = self._create(clone, record, text)
                record.announced = list(map(_key, record.raised))
                return url
            except _RateLimited as limit:
                if not waits:
                    self._limit = limit
                    raise
                time.sleep(waits.pop(0))

    def _existing(self, clone: str, record: Record) -> str | None:
        branch = record.branch
        listing = self._gh(clone, "list", "--head", branch, "--state", "all", "--json", "url,state,isCrossRepository")
        try:
            found = {pull["url"]: pull["state"] for pull in json.loads(listing) if not pull["isCrossRepository"]}
        except (ValueError, KeyError, TypeError):
            raise RepositoryFailure(f"gh pr list gave an answer that cannot be read: {listing[:200]}") from None
        for url, state in sorted(found.items(), key=lambda item: item[1] != "OPEN"):
            if state == "MERGED" and _is_later_wave(record):
                continue
            if state != "OPEN":
                raise RepositoryFailure(
                    f"{url} is {state.lower()}, and a branch gets no second one; pass another --branch"
                )
            return str(url)
        return None

    def _announce_pins(self, clone: str, record: Record, url: str) -> None:
        """The description may have been edited, so pins that were raised since it was written get a comment."""
        if url == record.pull_request and (new := [pin for pin in record.raised if _key(pin) not in record.announced]):
            self._post(clone, pins_text(new, record.risks), "comment", url)

    def _create(self, clone: str, record: Record, text: str) -> str:
        branches = "--base", record.default_branch, "--head", record.branch
        return self._post(clone, text, "create", "--draft", *branches, "--title", TITLE).rpartition("\n")[2]

    def _post(self, clone: str, text: str, *command: str) -> str:
        body = os.path.join(clone, ".git", "PULL_REQUEST.md")
        write_whole(body, text)
        time.sleep(max(0.0, self._not_before - time.monotonic()))
        try:
            return self._gh(clone, *command, "--body-file", body)
        finally:
            self._not_before = time.monotonic() + self.interval

    def _gh(self, clone: str, command: str, *arguments: str) -> str:
        """gh finds the repository from the clone's origin, which is how it understands ssh host aliases."""
        forced_styles = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG")
        try:
            done = subprocess.run(
                [program("gh"), "pr", command, *arguments],
                cwd=clone,
                env={name: value for name, value in os.environ.items() if name not in forced_styles},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=self.timeout,
            )
        except subprocess.TimeoutExpired:
            raise RepositoryFailure(f"gh pr {command} timed out after {self.timeout:g} s (--timeout)") from None
        if done.returncode:
            said = " ".join(done.stderr.split())
            kind = _RateLimited if any(sign in said.lower() for sign in _LIMITED) else RepositoryFailure
            raise kind(f"gh pr {command} failed: {said or f'exit code {done.returncode}'}")
        return done.stdout.strip()
