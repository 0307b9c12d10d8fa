"""One run over the list: what is left to do for each repository, then the pull requests, then the reports."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from importlib import import_module

import click

from codemod.bulk.errors import RepositoryFailure
from codemod.bulk.job import Request, advance
from codemod.bulk.listing import Listed
from codemod.bulk.order import MergeOrder
from codemod.bulk.pull_requests import PullRequests
from codemod.bulk.report import FleetReport, progress_text
from codemod.bulk.workdir import Record, WorkFolder, json_bytes, write_whole
from codemod.bulk.workers import run_each
from codemod.project.redact import without_credentials


class Run:
    def __init__(self, listed: Sequence[Listed], shard: tuple[int, int], work: WorkFolder, request: Request) -> None:
        self.listed, self.work, self.request = listed, work, request
        self.records: dict[Listed, Record] = {}
        self.waiting: list[Listed] = []
        self.finished = 0
        for entry in (entry for entry in listed if entry.shard(shard[1]) == shard[0]):
            try:
                record = self.records[entry] = work.load(entry)
            except RepositoryFailure as failure:
                self.records[entry] = Record(entry.name, error=str(failure))
                continue
            if request.needs_migration(record, work.clone(entry)) or request.needs_push(record):
                self.waiting.append(entry)
                continue
            self.finished += record.reached(request.goal) or not record.has_changes
            if record.error:
                self._settle(entry, "")  # what failed is a pull request, or is not asked for now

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

    def migrate(self, *, jobs: int, timeout: float) -> None:
        if self.finished:
            click.echo(f"Skipping {self.finished} of {len(self.records)}: finished in an earlier run.", err=True)
        if not self.waiting:
            return
        import_module("codemod.engine.planner")  # once, before the workers fork

        def work_on(entry: Listed) -> str:
            return advance(entry, self.work, self.request)

        if self.request.review:  # the questions need this process's terminal
            ended = ((entry, work_on(entry)) for entry in self.waiting)
        else:
            ended = run_each(work_on, self.waiting, jobs=jobs, timeout=timeout)
        with _own_temporary_folder(), closing(ended):
            for number, (entry, problem) in enumerate(ended, 1):
                _show_progress(number, len(self.waiting), self._settle(entry, problem))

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
        return report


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
    click.echo(f"[{number:{len(str(total))}}/{total}] {progress_text(record)}", err=True)
