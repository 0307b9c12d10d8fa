"""One run over the list: what became of pushed branches, the work that is left, pull requests, and reports."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial

from codemod.bulk import outcome
from codemod.bulk.errors import CannotStart, RepositoryFailure
from codemod.bulk.forges.choosing import forge_of
from codemod.bulk.forges.forge import MERGED, Forge
from codemod.bulk.graph.order import MergeOrder
from codemod.bulk.listing import Listed
from codemod.bulk.publish.describe import merge_first
from codemod.bulk.publish.pull_requests import PullRequests
from codemod.bulk.publish.push import remote_url
from codemod.bulk.publish.read_back import may_have_changed, read_back
from codemod.bulk.request import Request
from codemod.bulk.schedule import migrate
from codemod.bulk.shard import Shard
from codemod.bulk.workdir import json_bytes
from codemod.output.whole_file import write_whole
from codemod.project.redact import without_credentials
from codemod.report.fleet import FleetReport, repositories
from codemod.report.markdown import one_line
from codemod.report.terminal import Screen


class Run:
    def __init__(self, shard: Shard, request: Request) -> None:
        self.shard, self.request = shard, request
        self.listed, self.records, self.work = shard.listed, shard.records, shard.work

    def carry_out(self, pulls: PullRequests | None) -> FleetReport:
        """`pulls` is given for --open-prs."""
        with _own_temporary_folder():
            if pulls:
                self._require_a_forge(pulls)
            self._read_back()
            migrate(self.shard, self.request)
            if pulls and (ready := self._ready_for_a_pull_request()):
                self._write_reports()  # there to read while the pull requests are paced
                self._open_pull_requests(ready, pulls)
        return self._write_reports()

    def _forge(self, entry: Listed, pulls: PullRequests) -> Forge:
        return forge_of(remote_url(entry), self.work.clone(entry), pulls.settings.command)

    def _require_a_forge(self, pulls: PullRequests) -> None:
        """Or every branch would be pushed, and each repository then fail with the same words."""
        problems = []
        for entry in (entry for entry in self.records if entry.url):
            try:
                self._forge(entry, pulls)
                return
            except RepositoryFailure as failure:
                problems.append(str(failure))
        if problems:
            raise CannotStart(problems[0])

    def _read_back(self) -> None:
        """Before any migration, as a change that follows a merge needs a new pull request."""
        pushed = [entry for entry, record in self.records.items() if may_have_changed(record)]
        unanswered: dict[str, list[Listed]] = {}
        with closing(self.shard.each(partial(read_back, work=self.work), pushed)) as ended:
            for entry, problem in ended:
                with suppress(RepositoryFailure):
                    self.records[entry] = self.work.load(entry)
                if problem:
                    unanswered.setdefault(without_credentials(problem, [entry.url]), []).append(entry)
        for problem, entries in unanswered.items():
            subject = entries[0].name if len(entries) == 1 else repositories(len(entries))
            Screen(err=True).write(one_line(f"Could not check for a merge in {subject}: {problem}"))

    def _ready_for_a_pull_request(self) -> list[Listed]:
        """Modules go first, so that the pull requests of their callers can link to them."""
        pushed = {
            entry: None
            for entry, record in self.records.items()
            if record.stage == "pushed" and not record.error and record.request_state != MERGED
        }
        in_order = MergeOrder(self.listed, self.records).sequence if pushed else []
        return [entry for entry in dict.fromkeys([*in_order, *pushed]) if entry in pushed]

    def _open_pull_requests(self, entries: Sequence[Listed], pulls: PullRequests) -> None:
        needs = self._report().order.needs
        addresses = {entry.name: record.pull_request for entry, record in self.records.items()}
        for number, entry in enumerate(entries, 1):
            record = self.records[entry]
            try:
                with open(self.work.result(entry, ".md"), encoding="utf-8-sig", errors="replace") as file:
                    text = file.read() + merge_first(needs.get(entry.name, []), addresses)
                pulls.open(self._forge(entry, pulls), record, text)
                self.work.save(entry, record)
                addresses[entry.name] = record.pull_request
            except (RepositoryFailure, OSError) as problem:
                self.shard.settle(entry, str(problem))
            self.shard.show_progress(number, len(entries), entry)

    def _report(self) -> FleetReport:
        return outcome.fleet_report(self.records, MergeOrder(self.listed, self.records))

    def _write_reports(self) -> FleetReport:
        report, urls = self._report(), [entry.url for entry in self.listed]
        write_whole(os.path.join(self.work.path, "report.json"), json_bytes(report.to_json()))
        write_whole(os.path.join(self.work.path, "report.md"), report.to_markdown())
        write_whole(os.path.join(self.work.path, "report.html"), report.to_html(map(self._patch, self.records), urls))
        return report

    def _patch(self, entry: Listed) -> bytes:
        with suppress(OSError), open(self.work.result(entry, ".patch"), "rb") as file:
            return file.read()
        return b""


@contextmanager
def _own_temporary_folder() -> Iterator[None]:
    """Workers end by a signal, so they cannot clear up after themselves."""
    with tempfile.TemporaryDirectory(prefix="codemod-bulk-", ignore_cleanup_errors=True) as folder:
        previous, tempfile.tempdir = tempfile.tempdir, folder
        try:
            yield
        finally:
            tempfile.tempdir = previous
