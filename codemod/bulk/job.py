"""Takes one repository from the list to its branch, and saves its record after each stage."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import chdir, suppress
from functools import partial
from typing import Any, TypeVar

from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.forges.forge import MERGED
from codemod.bulk.git import Git
from codemod.bulk.graph.caller_risks import risks_as_caller
from codemod.bulk.graph.facts import RaisedPin, RemoteCall
from codemod.bulk.graph.fleet import Fleet
from codemod.bulk.graph.joint_plan import JointPlan
from codemod.bulk.graph.standing import Standing, standing, unlisted_below, with_neighbours
from codemod.bulk.listing import Listed
from codemod.bulk.pins import with_pins
from codemod.bulk.publish.describe import Description
from codemod.bulk.publish.push import checkout_origin, push
from codemod.bulk.request import Request
from codemod.bulk.workdir import Record, WorkFolder
from codemod.live.stacks.finding import stacks_of
from codemod.live.stacks.roots import root_at
from codemod.migration.carry_out import carry_out
from codemod.migration.config import ConfigError
from codemod.migration.plan import Plan
from codemod.output.diff import unified_diff
from codemod.output.whole_file import write_whole
from codemod.programs.terraform import TerraformError
from codemod.project.confinement import confined_to
from codemod.project.files import is_within, relative
from codemod.project.options import Options
from codemod.project.redact import without_credentials
from codemod.report.summary import Summary
from codemod.results import FileChange, Migration, cause_of

Result = TypeVar("Result")

_UNFINISHED = ".unfinished"  # a file beside a clone that is being made, and so holds nobody's work


def attempt(work: Callable[[Listed], Result], entry: Listed) -> Result | str:
    """What `work` returns, or why it stopped short."""
    if not entry.url:
        return "it is neither one URL nor a path that exists; it is not shown, as it may hold a password"
    try:
        return work(entry)
    except (RepositoryFailure, ConfigError, TerraformError, OSError) as problem:
        return str(problem)
    except Exception as problem:
        return cause_of(problem)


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

    def advance(self) -> str:
        """Returns no problem, as it raises any."""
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
            self._migrate(record)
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
        return ""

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
            return "--raise-pins has news of its unlisted modules"
        is_declared = not all(declaration["removed"] for declaration in record.summary.get("declarations", []))
        if is_declared and len(now.waits) < len(record.waits):
            return "it no longer needs to declare the provider"
        return ""

    def _has_news_of_unlisted_modules(self, record: Record, now: Standing) -> bool:
        """Fetches them for the new clone. If all is as recorded, the branch is spared a new commit."""
        clone, actions = self.fleet.new_clone(self.entry), ("raised", "vendored", "left", "not read")
        plan = self._plan(clone, now.raised, raise_pins=True)
        found = Summary(plan.migrations(), written=False).remote
        outcomes = {
            (relative(call.module, clone), call.address, call.action) for call in found if call.action != "free"
        }
        if outcomes != {(call["module"], call["address"], call["action"]) for call in record.remote_calls(*actions)}:
            return True
        record.uninspected, record.unlisted_pins_checked = [], True
        return False

    def _plan(self, clone: str, raised: Sequence[RaisedPin], *, raise_pins: bool) -> JointPlan:
        """`bulk` raises the pins on listed modules itself, and the migration deals with the others."""
        listed = {call.source for call, _ in self.fleet.listed_calls(self.entry)}

        def options_for(targets: list[str]) -> Options:
            return self.request.options_for(clone, targets)._replace(
                raise_pins=raise_pins,
                vendor=bool(self.request.settings.get("vendor")),
                engine=self.request.engine_name,
                download_folder=self.fleet.scratch,
                listed_sources=listed,
            )

        return JointPlan(clone, [clone], options_for, with_neighbours(self.entry, self.fleet, clone, raised))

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
        # A call without a path was only searched for, and may be none.
        was_fetched = record.unlisted_pins_checked or record.options.get("vendor")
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
            raise RepositoryFailure(f"{unread[0]} calls it, and cannot be read; mend that, or take it off the list")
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

    def _migrate(self, record: Record) -> None:
        entry, work, clone, write = self.entry, self.work, self.clone, self.request.goal != "planned"
        git = Git(clone, entry.url)
        record.base = self.fleet.heads[entry].commit or git.head()
        record.callers = self.fleet.commits_of_callers(entry)
        plan = self._plan(clone, record.raised, raise_pins=record.unlisted_pins_checked)
        with confined_to(clone):
            summary = self._summary(plan, record, written=write)
            roots = plan.root_modules(_changed_folders(summary, record.raised, clone))
            with chdir(clone):  # stacks are named from the current folder
                stacks = [stack for folder in roots for stack in stacks_of(root_at(folder))]
        record.root_modules = [relative(folder, clone) for folder in roots]
        record.is_library = bool(record.callers) or not roots
        record.risks_to_callers = plan.risks
        own = [RemoteCall(call.source, path=relative(call.path, clone), line=call.line) for call in summary.uninspected]
        record.uninspected = own + unlisted_below(entry, self.fleet, record.raised)
        description = Description(summary, clone, record, stacks)
        write_whole(work.result(entry, ".patch"), b"".join(unified_diff(change, clone) for change in summary.changes))
        write_whole(work.result(entry, ".md"), description.pull_request())
        record.summary, record.stage = _without_credentials(summary.to_json(clone)), "planned"
        if write and summary.changes:
            git.note_untouched()
            _write(summary.changes, clone)
            paths = [relative(change.path, clone) for change in summary.changes]
            git.add([relative(change.path, clone) for change in summary.changes if change.is_new])
            record.commit = git.commit(self.request.branch, paths, description.commit_message())
            record.stage = "committed"
        if not write or not record.base:
            shutil.rmtree(clone)

    def _summary(self, plan: JointPlan, record: Record, *, written: bool) -> Summary:
        source: Callable[[Plan], Iterable[Migration]] = iter
        if review := self.request.review:
            review.announce(self.entry.name)
            source = partial(review.migrations, base=self.clone)
        uninspected = [call for call in plan.uninspected() if not self.fleet.sources.find(RemoteCall(call.source))]
        if self.request.engine:
            from codemod.bulk.proof import verified_migrations

            migrations = verified_migrations(plan, source, self.request.engine, self.request.provider_source)
        else:
            migrations = plan.migrations(source)
        planned = (carry_out(migration, write=False) for migration in migrations)
        summary = Summary(planned, written=written, uninspected=uninspected)
        if errors := summary.at_level("error"):
            lines = (f"{relative(error.path, self.clone)}: {error.code} {error.message}" for error in errors[:3])
            raise RepositoryFailure("; ".join(lines))
        summary.changes = with_pins(summary.changes, record.raised, self.clone)
        return summary


def _changed_folders(summary: Summary, raised: Sequence[RaisedPin], clone: str) -> set[str]:
    return {
        *(os.path.dirname(change.path) for change in summary.changes),
        *(use.module for use in summary.with_status("migrated")),
        *(call.module for call in summary.remote if call.new),
        *(os.path.normpath(os.path.join(clone, pin.module)) for pin in raised),
    }


def _without_credentials(summary: dict[str, Any]) -> dict[str, Any]:
    for key, text in (("findings", "message"), ("verdicts", "detail")):
        for item in summary[key]:
            item[text] = item[text] and without_credentials(item[text])
    for point in (point for use in summary["blocks"] for point in use["open"]):
        point["message"] = without_credentials(point["message"])
    return summary


def _write(changes: Sequence[FileChange], clone: str) -> None:
    """Needs none of the care of `save`: a clone that a kill leaves half written is made again."""
    for change in changes:
        if not is_within(os.path.realpath(change.path), clone):
            raise RepositoryFailure(f"{change.path} lies outside the clone")
        if change.is_new:
            os.makedirs(os.path.dirname(change.path), exist_ok=True)
            mode = change.mode
        else:
            before = os.stat(change.path)
            mode = before.st_mode
            if change.new is None or before.st_nlink > 1:  # the copy that other jobs read is a hard link to it
                os.unlink(change.path)
        if change.new is not None:
            # Emptying a file first makes some file systems wait for the disk.
            with open(os.open(change.path, os.O_WRONLY | os.O_CREAT, mode), "wb") as file:
                file.write(change.new)
                file.truncate()
