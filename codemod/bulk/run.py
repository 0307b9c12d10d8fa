"""One run over the list: what is left to do for each repository, then the pull requests, then the reports."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from importlib import import_module

from codemod.bulk.errors import CannotStart, RepositoryFailure
from codemod.bulk.graph.fleet import Fleet, Head
from codemod.bulk.graph.order import MergeOrder
from codemod.bulk.graph.sources import Sources
from codemod.bulk.job import Job, Request, attempt, has_other_callers
from codemod.bulk.listing import Listed
from codemod.bulk.publish.describe import install_step
from codemod.bulk.publish.markdown import one_line
from codemod.bulk.publish.pull_requests import PullRequests
from codemod.bulk.publish.push import checkout_origin
from codemod.bulk.report import FleetReport, progress_text, repositories
from codemod.bulk.workdir import Record, WorkFolder, json_bytes, write_whole
from codemod.bulk.workers import run_each
from codemod.programs.terraform import Terraform
from codemod.project.redact import without_credentials
from codemod.report.terminal import Screen


class Run:
    def __init__(
        self,
        listed: Sequence[Listed],
        shard: tuple[int, int],
        work: WorkFolder,
        request: Request,
        *,
        jobs: int,
        timeout: float,
    ) -> None:
        self.listed, self.work, self.request = listed, work, request
        self._run_each = partial(run_each, jobs=jobs, timeout=timeout)
        self.records: dict[Listed, Record] = {}  # of this shard
        self._damaged: set[Listed] = set()
        for entry in (entry for entry in listed if entry.shard(shard[1]) == shard[0]):
            try:
                self.records[entry] = work.load(entry)
            except RepositoryFailure as failure:
                self.records[entry] = Record(entry.name, error=str(failure))
                self._damaged.add(entry)

    def _settle(self, entry: Listed, problem: str) -> Record:
        """Reads the record as the work left it, and notes what went wrong."""
        problem = without_credentials(problem, [entry.url])
        record = Record(entry.name)
        with suppress(RepositoryFailure, OSError):  # with a full disk, say, the terminal must still tell
            record = self.work.load(entry)
            if record.error != problem:
                record.error = problem
                self.work.save(entry, record)
        record.error = problem or record.error
        self.records[entry] = record
        return record

    def migrate(self) -> None:
        """A library is migrated only when all its callers are known, so every clone comes first."""
        request = self.request
        records = {entry: record for entry, record in self.records.items() if entry not in self._damaged}
        due = {entry for entry, record in records.items() if request.needs_migration(record, self.work.clone(entry))}
        finished = [entry for entry, record in records.items() if entry not in due and not request.needs_push(record)]
        if done := sum(
            records[e].reached(request.goal) or not (records[e].has_changes or records[e].waits) for e in finished
        ):
            Screen(err=True).write(f"Skipping {done} of {len(self.records)}: finished in an earlier run.")
        with self.work.scratch() as scratch, _own_temporary_folder():
            if request.engine and due:
                _require_old_provider(request.engine, request.provider_source)
            fleet = Fleet(Sources({entry: checkout_origin(entry) for entry in self.listed}), scratch, self.records)
            for entry, record in records.items():
                fleet.note_calls(entry, record.calls)
            waiting = {
                e for e, record in records.items() if record.waits or record.dependencies != fleet.names_called_by(e)
            }
            self._clone([entry for entry in records if entry in due or entry in waiting], fleet)
            outdated = self._clone_callers(records, fleet)
            failed = [entry for entry in records if entry in fleet.unread and (entry in due or entry in outdated)]
            skipped = {*finished} - waiting - outdated
            for entry in skipped:
                if records[entry].error:
                    self._settle(entry, "")  # what failed is a pull request, or is not asked for now
            for entry in (entry for entry in fleet.unread if entry not in failed):
                problem = without_credentials(fleet.unread[entry], [entry.url])
                Screen(err=True).write(one_line(f"Could not look at {entry.name}: {problem}"))
            self._advance([entry for entry in records if entry not in skipped], failed, fleet)

    def _clone_callers(self, records: dict[Listed, Record], fleet: Fleet) -> set[Listed]:
        """Those of the libraries that may be migrated now, in any shard. Returns the ones that are due for that."""

        def outdated() -> set[Listed]:
            return {entry for entry, record in records.items() if has_other_callers(entry, record, fleet)}

        libraries = [entry for entry, head in fleet.heads.items() if head.mentions_provider]
        if libraries or outdated() or any(record.risks_to_callers for record in records.values()):
            self._clone([entry for entry in self.listed if entry not in records], fleet)
        found = outdated()
        self._clone([*sorted(found), *fleet.callers([*libraries, *found])], fleet)
        return found

    def _clone(self, entries: Sequence[Listed], fleet: Fleet) -> None:
        if not (new := [e for e in dict.fromkeys(entries) if e not in fleet.heads and e not in fleet.unread]):
            return
        Screen(err=True).write(f"Cloning {repositories(len(new))}.")

        def clone(entry: Listed) -> Head:
            return fleet.clone(entry, self.request.options_for)

        with closing(self._run_each(partial(attempt, clone), new)) as ended:
            for entry, head in ended:
                if isinstance(head, Head):
                    fleet.heads[entry] = head
                    fleet.note_calls(entry, head.calls)
                else:
                    fleet.unread[entry] = head

    def _advance(self, entries: Sequence[Listed], failed: Sequence[Listed], fleet: Fleet) -> None:
        for number, entry in enumerate(failed, 1):
            _show_progress(number, len(entries), self._settle(entry, fleet.unread[entry]))
        if not (tasks := [entry for entry in entries if entry not in failed]):
            return
        import_module("codemod.engine.planner")  # once, before the workers fork
        install_step()

        def work_on(entry: Listed) -> str:
            return attempt(lambda entry: Job(self.work, self.request, fleet, entry).advance(), entry)

        # The questions need this process's terminal.
        ended = ((entry, work_on(entry)) for entry in tasks) if self.request.review else self._run_each(work_on, tasks)
        with closing(ended):
            for number, (entry, problem) in enumerate(ended, len(failed) + 1):
                _show_progress(number, len(entries), self._settle(entry, problem))

    def open_pull_requests(self, pulls: PullRequests) -> None:
        """Modules go first, so that the pull requests of their users can link to them."""
        report = self.report()
        pushed = [entry for entry, record in self.records.items() if record.stage == "pushed" and not record.error]
        waiting = [entry for entry in dict.fromkeys([*report.order.sequence, *pushed]) if entry in pushed]
        for number, entry in enumerate(waiting, 1):
            record = self.records[entry]
            try:
                with open(self.work.result(entry, ".md"), encoding="utf-8-sig", errors="replace") as file:
                    text = file.read() + report.merge_first(entry)
                record.pull_request, record.stage = pulls.open(self.work.clone(entry), record, text), "opened"
                self.work.save(entry, record)
            except (RepositoryFailure, OSError) as problem:
                record = self._settle(entry, str(problem))
            _show_progress(number, len(waiting), record)

    def report(self) -> FleetReport:
        return FleetReport(self.records, MergeOrder(self.listed, self.records))

    def write_reports(self) -> FleetReport:
        report = self.report()
        write_whole(os.path.join(self.work.path, "report.json"), json_bytes(report.to_json()))
        write_whole(os.path.join(self.work.path, "report.md"), report.to_markdown())
        write_whole(os.path.join(self.work.path, "report.html"), report.to_html(self._patch))
        return report

    def _patch(self, entry: Listed) -> bytes:
        with suppress(OSError), open(self.work.result(entry, ".patch"), "rb") as file:
            return file.read()
        return b""


def _require_old_provider(engine: Terraform, provider_source: str | None) -> None:
    """Or each repository would fail with the same words."""
    from codemod.verify.prover import Prover

    if why := Prover(engine, provider_source).why_no_old_provider():
        raise CannotStart(
            f"{why}\n--verify renders the old code with it. Run on a machine that has it, or without --verify."
        )


@contextmanager
def _own_temporary_folder() -> Iterator[None]:
    """Workers end by a signal, so they cannot clear up after themselves."""
    with tempfile.TemporaryDirectory(prefix="codemod-bulk-", ignore_cleanup_errors=True) as folder:
        previous, tempfile.tempdir = tempfile.tempdir, folder
        try:
            yield
        finally:
            tempfile.tempdir = previous


def _show_progress(number: int, total: int, record: Record) -> None:
    Screen(err=True).write(f"[{number:{len(str(total))}}/{total}] {progress_text(record)}")
