"""Opens pull requests one at a time, within each forge's rate limit."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.forges.forge import CLOSED, MERGED, OPEN, Forge, Proposal, PullRequest, RateLimited
from codemod.bulk.graph.facts import RaisedPin
from codemod.bulk.publish.describe import TITLE, pins_text
from codemod.bulk.workdir import Record
from codemod.bulk.workers import run_one

Result = TypeVar("Result")

# GitHub asks for at least a minute after a rate limit, and for longer each time.
_WAITS_WHEN_LIMITED = (60, 120, 240)


class PullRequestSettings(NamedTuple):
    is_draft: bool = True
    command: str = ""  # --pr-command
    interval: float | None = None  # None: as each forge needs
    shards: int = 1  # runs that share the rate limit


class PullRequests:
    def __init__(self, settings: PullRequestSettings, *, timeout: float) -> None:
        self.settings, self.timeout = settings, timeout
        self._not_before: dict[str, float] = {}  # by host
        self._limits: dict[str, RateLimited] = {}

    def open(self, forge: Forge, record: Record, text: str) -> None:
        """Notes the branch's one pull request in the record. It may have been there already."""
        if limit := self._limits.get(forge.host):
            raise RepositoryFailure(f"not tried, as the rate limit did not lift; run again later. {limit}")
        waits = list(_WAITS_WHEN_LIMITED)
        while True:
            try:
                return self._open(forge, record, text)
            except RateLimited as limit:
                if not waits:
                    self._limits[forge.host] = limit
                    raise
                time.sleep(waits.pop(0))

    def _open(self, forge: Forge, record: Record, text: str) -> None:
        if forge.can_list:
            pull = _current(run_one(lambda: forge.find(record.branch), self.timeout), record)
        else:
            pull = PullRequest(record.pull_request, OPEN) if record.pull_request else None
        if pull is None:
            proposal = Proposal(TITLE, text, record.branch, record.default_branch, self.settings.is_draft)
            pull = PullRequest(self._post(forge, lambda: forge.create(proposal)), OPEN)
        elif pull == (record.pull_request, OPEN):
            # The description may have been edited, so pins that were raised since it was written get a comment.
            if new := [pin for pin in record.raised if _key(pin) not in record.announced]:
                self._post(forge, lambda: forge.comment(record.pull_request, pins_text(new, record)))
        record.pull_request, record.request_state = pull
        record.by_command = not forge.can_list
        record.stage, record.announced = "opened", list(map(_key, record.raised))

    def _post(self, forge: Forge, post: Callable[[], Result]) -> Result:
        time.sleep(max(0.0, self._not_before.get(forge.host, 0.0) - time.monotonic()))
        try:
            return run_one(post, self.timeout)
        finally:
            pause = self.settings.interval
            if pause is None:
                pause = forge.seconds_between_posts * self.settings.shards
            self._not_before[forge.host] = time.monotonic() + pause


def _current(found: list[PullRequest], record: Record) -> PullRequest | None:
    """The pull request that stands for the record's change. An owner who closed one is not asked again."""
    by_state = {pull.state: pull for pull in found if pull.url not in record.merged_requests}
    if pull := by_state.get(OPEN) or by_state.get(CLOSED):
        return pull
    if (merged := by_state.get(MERGED)) and not _is_later_wave(record):
        raise RepositoryFailure(f"{merged.url} is merged, and a branch gets no second one; pass another --branch")
    return None


def _is_later_wave(record: Record) -> bool:
    """Whether it has new pins, or has been migrated again since a pull request that this work folder opened."""
    has_new_pins = any(_key(pin) not in record.announced for pin in record.raised)
    return has_new_pins or bool(record.merged_requests or (record.dependencies and record.pull_request))


def _key(pin: RaisedPin) -> str:
    return f"{pin.module} {pin.address} {pin.new}"
