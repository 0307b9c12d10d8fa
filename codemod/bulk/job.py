"""Takes one repository from the list to its branch, and saves its record after each stage."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from codemod.bulk.describe import commit_message, pull_request_text
from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.git import Git, is_checkout
from codemod.bulk.listing import Listed
from codemod.bulk.order import remote_sources
from codemod.bulk.push import checkout_origin, push
from codemod.bulk.workdir import Record, WorkFolder, write_whole
from codemod.migration.carry_out import carry_out
from codemod.migration.config import ConfigError, to_options
from codemod.migration.survey import Survey
from codemod.output.diff import unified_diff
from codemod.programs.terraform import Terraform, TerraformError
from codemod.project.confinement import confined_to
from codemod.project.files import is_within, relative
from codemod.project.redact import without_credentials
from codemod.report.summary import Summary
from codemod.results import FileChange

if TYPE_CHECKING:
    from codemod.migration.interactive import Review
    from codemod.verify.prover import Prover

_UNFINISHED = ".unfinished"  # a file beside a clone that is being made, and so holds nobody's work


class Request(NamedTuple):
    """What the user asks for each repository."""

    goal: str  # one of workdir.STAGES
    branch: str
    settings: dict[str, Any]  # for `to_options`
    engine: Terraform | None = None  # given for --verify
    refresh: bool = False
    review: Review | None = None  # given for --interactive

    @property
    def options(self) -> dict[str, Any]:
        """Only those given, so that an option of a later release makes no stored record stale."""
        given = {name: value for name, value in self.settings.items() if value not in (None, ())}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in given.items()}

    def needs_migration(self, record: Record, clone: str) -> bool:
        if self.refresh or not record.reached("planned") or record.options != self.options:
            return True
        if not record.has_changes:
            return False
        if (self.engine and not record.verified) or (self.review and not record.reviewed):
            return True
        if self.goal == "planned":
            return False
        if not record.reached("committed") or record.branch != self.branch:
            return True
        return not os.path.isdir(clone) and not (record.reached("pushed") and record.reached(self.goal))

    def needs_push(self, record: Record) -> bool:
        return self.goal in ("pushed", "opened") and record.stage == "committed"


def advance(entry: Listed, work: WorkFolder, request: Request) -> str:
    """Returns why it stopped short, or nothing."""
    try:
        record = work.load(entry)
        record.error = ""
        if not entry.url:
            raise RepositoryFailure(
                "it is neither one URL nor a path that exists; it is not shown, as it may hold a password"
            )
        if request.review and request.review.has_quit:
            raise RepositoryFailure("not started, as you quit")
        if request.needs_migration(record, work.clone(entry)):
            record = _start_afresh(entry, work, request, record)
            with confined_to(work.clone(entry)):
                _migrate(entry, work, request, record)
            work.save(entry, record)
            os.unlink(work.clone(entry) + _UNFINISHED)
        if request.needs_push(record):
            try:
                push(entry, work.clone(entry), record)
                record.stage = "pushed"
            finally:
                work.save(entry, record)
    except (RepositoryFailure, ConfigError, TerraformError, OSError) as problem:
        return str(problem)
    except Exception as problem:
        return f"a fault in codemod; please report it: {problem!r}"
    return ""


def _start_afresh(entry: Listed, work: WorkFolder, request: Request, old: Record) -> Record:
    """Forgets all but what is on the remote."""
    clone = work.clone(entry)
    was_finished = os.path.isdir(clone) and (old.base or not os.path.exists(clone + _UNFINISHED))
    if was_finished and Git(clone).holds_other_work([old.base, old.commit]):
        raise RepositoryFailure(f"{clone} holds changes that are not on record; move or delete it to migrate afresh")
    write_whole(clone + _UNFINISHED, b"")
    record = Record(entry.name, options=request.options, branch=request.branch)
    record.verified, record.reviewed = bool(request.engine), bool(request.review)
    if request.goal == "planned" or old.branch == request.branch:
        record.branch, record.pushed, record.pull_request = old.branch, old.pushed, old.pull_request
    if old.reached("planned"):
        work.save(entry, record)
    for suffix in (".patch", ".md"):
        with suppress(FileNotFoundError):
            os.unlink(work.result(entry, suffix))
    if os.path.lexists(clone):
        shutil.rmtree(clone)
    return record


def _migrate(entry: Listed, work: WorkFolder, request: Request, record: Record) -> None:
    clone, write = work.clone(entry), request.goal != "planned"
    git = Git(clone, entry.url)
    git.clone(share_objects=os.path.isabs(entry.url) and not is_checkout(entry.folder))
    record.origin = without_credentials(checkout_origin(entry))
    options = partial(to_options, request.settings | {"jobs": 1}, clone)
    survey = Survey([clone], lambda targets: options(targets=targets))
    record.sources = remote_sources(survey.plans[0].scope.repository)
    if request.review:
        request.review.announce(entry.name)
    migrations = survey.migrations(partial(request.review.migrations, base=clone) if request.review else iter)
    if request.engine:
        prover = _prover(request.engine)
        prover.forget_repositories()
        migrations = prover.check(migrations)
    summary = Summary((carry_out(migration, write=False) for migration in migrations), written=write)
    if errors := summary.at_level("error"):
        raise RepositoryFailure(
            "; ".join(f"{relative(error.path, clone)}: {error.code} {error.message}" for error in errors[:3])
        )
    write_whole(work.result(entry, ".patch"), b"".join(unified_diff(change, clone) for change in summary.changes))
    write_whole(work.result(entry, ".md"), pull_request_text(summary, clone, verified=record.verified))
    record.summary, record.stage = summary.to_json(clone), "planned"
    for key, text in (("findings", "message"), ("verdicts", "detail")):
        for item in record.summary[key]:
            item[text] = item[text] and without_credentials(item[text])
    for point in (point for use in record.summary["blocks"] for point in use["open"]):
        point["message"] = without_credentials(point["message"])
    if write and summary.changes:
        _write(summary.changes, clone)
        paths = [relative(change.path, clone) for change in summary.changes]
        record.base, record.commit = git.commit(request.branch, paths, commit_message(summary, clone))
        record.stage = "committed"
    else:
        record.base = git.head()
    if not write or not record.base:
        shutil.rmtree(clone)


@cache
def _prover(engine: Terraform) -> Prover:
    """One for each process, which installs the providers once. Its files go with the run's temporary folder."""
    from codemod.verify.prover import Prover

    return Prover(engine)


def _write(changes: Sequence[FileChange], clone: str) -> None:
    """Needs none of the care of `save`: a clone that a kill leaves half written is made again."""
    for change in changes:
        if not is_within(os.path.realpath(change.path), clone):
            raise RepositoryFailure(f"{change.path} lies outside the clone")
        if change.new is None:
            os.unlink(change.path)
        else:
            with open(change.path, "wb") as file:
                file.write(change.new)
