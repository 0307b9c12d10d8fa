"""Migrates one clone: its patch, its pull request's text, and its commit."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import chdir
from functools import partial
from typing import Any

from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.git import Git
from codemod.bulk.graph.facts import RaisedPin, RemoteCall
from codemod.bulk.graph.fleet import Fleet
from codemod.bulk.graph.joint_plan import JointPlan
from codemod.bulk.graph.standing import unlisted_below, with_neighbours
from codemod.bulk.listing import Listed
from codemod.bulk.pins import with_pins
from codemod.bulk.publish.describe import Description
from codemod.bulk.request import Request
from codemod.bulk.workdir import Record, WorkFolder
from codemod.live.stacks.finding import stacks_of
from codemod.live.stacks.roots import root_at
from codemod.migration.carry_out import carry_out
from codemod.migration.plan import Plan
from codemod.output.diff import unified_diff
from codemod.output.whole_file import write_whole
from codemod.project.confinement import confined_to
from codemod.project.files import is_within, relative
from codemod.project.options import Options
from codemod.project.redact import without_credentials
from codemod.report.summary import Summary
from codemod.results import FileChange, Migration


class CloneMigration:
    def __init__(self, work: WorkFolder, request: Request, fleet: Fleet, entry: Listed) -> None:
        self.work, self.request, self.fleet, self.entry = work, request, fleet, entry
        self.clone = work.clone(entry)

    def plan(self, clone: str, raised: Sequence[RaisedPin], *, raise_pins: bool) -> JointPlan:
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

    def run(self, record: Record) -> None:
        """Fills in the record, whose pins to raise are set already."""
        entry, work, clone, write = self.entry, self.work, self.clone, self.request.goal != "planned"
        git = Git(clone, entry.url)
        record.base = self.fleet.heads[entry].commit or git.head()
        record.callers = self.fleet.commits_of_callers(entry)
        plan = self.plan(clone, record.raised, raise_pins=record.unlisted_pins_checked)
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
            lines = (f"{relative(error.path, self.clone)}: {error.cause} {error.message}" for error in errors[:3])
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
