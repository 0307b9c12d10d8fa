"""Takes one repository from the list to its branch, and saves its record after each stage."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress

from codemod.bulk.clone_migration import CloneMigration
from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.forges.forge import MERGED
from codemod.bulk.git import Git
from codemod.bulk.graph.caller_risks import risks_as_caller
from codemod.bulk.graph.facts import RemoteCall
from codemod.bulk.graph.fleet import Fleet
from codemod.bulk.graph.standing import Standing, standing, unlisted_below
from codemod.bulk.listing import Listed
from codemod.bulk.publish.push import checkout_origin, push
from codemod.bulk.request import Request
from codemod.bulk.workdir import Record, WorkFolder
from codemod.output.whole_file import write_whole
from codemod.project.files import relative
from codemod.project.redact import without_credentials
from codemod.report.summary import Summary

_UNFINISHED = ".unfinished"  # a file beside a clone that is being made, and so holds nobody's work


def has_other_callers(entry: Listed, record: Record, fleet: Fleet) -> bool:
    """Whether a library has a caller that its migration did not know, or one has changed that it was left for."""
    if not record.count("blocks") or (record.reached("pushed") and not record.knows_callers):
        return False
    if record.risks_to_callers and record.count("migrated") < record.count("blocks"):
        now = {caller.name for caller in fleet.callers([entry])}
        if now != record.callers.keys() or not fleet.commits_of_callers(entry).items() <= record.callers.items():
            return True
    return any(caller.name not in record.callers for caller in fleet.callers([entry]))


def is_as_recorded(entry: Listed, record: Record, fleet: Fleet, *, raise_pins: bool) -> bool:
    """Whether neither a waiting repository nor what it waits for has changed. It is not cloned for this."""
    now = standing(entry, fleet, raise_pins=raise_pins, on_branch=record.raised)
    if now != Standing(record.waits, record.raised, record.pinned_code):
        return False
    return Git("", entry.url).remote_head() == (record.head if record.has_changes else record.base)


class Job:
    def __init__(self, work: WorkFolder, request: Request, fleet: Fleet, entry: Listed) -> None:
        self.work, self.request, self.fleet, self.entry = work, request, fleet, entry
        self.clone = work.clone(entry)
        self._migration = CloneMigration(work, request, fleet, entry)

    def advance(self) -> None:
        entry, work, request = self.entry, self.work, self.request
        record = work.load(entry)
        record.error = ""
        if request.review and request.review.has_quit:
            raise RepositoryFailure("not started, as you quit")
        is_due = request.needs_migration(record, self.clone)
        # The pins of a commit stay raised when it is made again, as they may be under review.
        on_branch = record.raised if record.reached("committed") and not request.refresh else []
        now = standing(
            entry, self.fleet, raise_pins=request.raise_pins, on_branch=on_branch if is_due else record.raised
        )
        if is_due or self._is_outdated(record, now):
            keeps_pins = record.reached("committed") and bool(record.remote_calls("raised")) and not request.refresh
            record = self._start_afresh(record)
            record.unlisted_pins_checked = request.raise_pins or keeps_pins
            self._note(record, now)
            self._migration.run(record)
            work.save(entry, record)
            os.unlink(self.clone + _UNFINISHED)
        elif entry in self.fleet.heads or record.dependencies != self.fleet.names_called_by(entry) or record.waits:
            self._note(record, now._replace(raised=record.raised))
            work.save(entry, record)
        if request.needs_push(record):
            try:
                push(entry, self.clone, record)
                record.stage = "pushed"
            finally:
                work.save(entry, record)

    def _is_outdated(self, record: Record, now: Standing) -> bool:
        """Whether the fleet has changed around a finished repository, so that it must be migrated again."""
        if not (head := self.fleet.heads.get(self.entry)):
            return False
        lacking = self._lacking_option(record)
        if why := self._why_it_must_change(record, now):
            if lacking:
                raise RepositoryFailure(f"{why}, so it must be migrated again; add {lacking}, as the last time")
            return True
        has_news = head.commit != record.base or now.waits != record.waits
        return has_news and not (record.has_changes or lacking or self._holds_other_work(record))

    def _lacking_option(self, record: Record) -> str:
        """One that its blocks were migrated with, and without which they would be checked less."""
        if not record.count("blocks"):
            return ""
        if record.reviewed and not self.request.review:
            return "--interactive"
        return "--verify" if record.verified and not self.request.engine else ""

    def _why_it_must_change(self, record: Record, now: Standing) -> str:
        if any(pin not in record.raised for pin in now.raised):
            return "it has a pin to raise"
        if has_other_callers(self.entry, record, self.fleet):
            return "its callers have changed"
        if self.request.may_raise_unlisted_pins(record) and self._has_news_of_unlisted_modules(record, now):
            return "--raise-pins found something new in its unlisted modules"
        is_declared = not all(declaration["removed"] for declaration in record.summary.get("declarations", []))
        if is_declared and len(now.waits) < len(record.waits):
            return "it no longer needs to declare the provider"
        return ""

    def _has_news_of_unlisted_modules(self, record: Record, now: Standing) -> bool:
        """Fetches them for the new clone. If all is as recorded, the branch is spared a new commit."""
        clone, actions = self.fleet.new_clone(self.entry), ("raised", "vendored", "left", "not read")
        plan = self._migration.plan(clone, now.raised, raise_pins=True)
        found = Summary(plan.migrations(), written=False).remote
        outcomes = {
            (relative(call.module, clone), call.address, call.action) for call in found if call.action != "free"
        }
        if outcomes != {(call["module"], call["address"], call["action"]) for call in record.remote_calls(*actions)}:
            return True
        record.uninspected, record.unlisted_pins_checked = [], True
        return False

    def _holds_other_work(self, record: Record) -> bool:
        was_finished = os.path.isdir(self.clone) and (record.base or not os.path.exists(self.clone + _UNFINISHED))
        return bool(was_finished) and Git(self.clone).holds_other_work([record.base, record.commit])

    def _note(self, record: Record, now: Standing) -> None:
        record.waits, record.raised, record.pinned_code = now
        record.dependencies = self.fleet.names_called_by(self.entry)
        if head := self.fleet.heads.get(self.entry):
            record.head = head.commit
            record.uninspected = self._uninspected(record)
            record.calls, record.sources = head.calls, sorted({call.source for call in head.calls})
            record.risks = risks_as_caller(self.entry, self.fleet, self.request.options_for)

    def _uninspected(self, record: Record) -> list[RemoteCall]:
        """Those on record, with what a change of the list has brought: the calls that left it, and the nested ones."""
        known = {call.source for call in record.uninspected}
        was_fetched = record.unlisted_pins_checked or record.options.get("vendor")
        # A call without a path was only searched for, and may be none.
        parsed = [] if was_fetched else [call for call in record.calls if call.path]
        more = [*self.fleet.unlisted(parsed), *unlisted_below(self.entry, self.fleet, record.raised)]
        return record.uninspected + [call for call in more if call.source not in known]

    def _start_afresh(self, old: Record) -> Record:
        """Forgets all but what is on the remote."""
        entry, work, request, clone = self.entry, self.work, self.request, self.clone
        if self._holds_other_work(old):
            raise RepositoryFailure(
                f"{clone} holds changes that are not on record; move or delete it to migrate afresh"
            )
        if self.fleet.heads[entry].mentions_provider and (unread := self.fleet.unread_callers(entry, old.callers)):
            raise RepositoryFailure(f"{unread[0]} calls it, and cannot be read; fix that, or take it off the list")
        write_whole(clone + _UNFINISHED, b"")
        record = Record(entry.name, options=request.options, branch=request.branch, knows_callers=True)
        record.verified, record.reviewed = bool(request.engine), bool(request.review)
        record.origin = without_credentials(checkout_origin(entry))
        if request.goal == "planned" or old.branch == request.branch:
            record.branch, record.pushed, record.pull_request = old.branch, old.pushed, old.pull_request
            record.request_state, record.by_command = old.request_state, old.by_command
            record.announced, record.merged_requests = old.announced, old.merged_requests
            if old.request_state == MERGED:
                record.start_next_wave()
        if old.reached("planned"):
            work.save(entry, record)
        for suffix in (".patch", ".md"):
            with suppress(FileNotFoundError):
                os.unlink(work.result(entry, suffix))
        if os.path.lexists(clone):
            shutil.rmtree(clone)
        os.rename(self.fleet.new_clone(entry), clone)
        return record
