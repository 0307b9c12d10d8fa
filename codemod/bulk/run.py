"""One run over the list: what became of pushed branches, the work that is left, pull requests, and reports."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from importlib import import_module

from codemod.bulk import outcome
from codemod.bulk.errors import CannotStart, RepositoryFailure
from codemod.bulk.forges.choosing import forge_of
from codemod.bulk.forges.forge import MERGED, Forge
from codemod.bulk.graph.fleet import Fleet, Head
from codemod.bulk.graph.order import MergeOrder
from codemod.bulk.graph.sources import ListedModule, Sources
from codemod.bulk.job import Job, attempt, has_other_callers, is_as_recorded
from codemod.bulk.listing import Listed
from codemod.bulk.publish.describe import merge_first
from codemod.bulk.publish.pull_requests import PullRequests
from codemod.bulk.publish.push import checkout_origin, remote_url
from codemod.bulk.publish.read_back import may_have_changed, read_back
from codemod.bulk.publish.steps import install_step
from codemod.bulk.request import Request
from codemod.bulk.workdir import Record, WorkFolder, json_bytes
from codemod.bulk.workers import run_each
from codemod.output.whole_file import write_whole
from codemod.programs.terraform import Terraform
from codemod.project.redact import without_credentials
from codemod.report.fleet import FleetReport, progress_text, repositories
from codemod.report.markdown import one_line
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

    def carry_out(self, pulls: PullRequests | None) -> FleetReport:
        """`pulls` is given for --open-prs."""
        with _own_temporary_folder():
            if pulls:
                self._require_a_forge(pulls)
            self._read_back()
            self._migrate()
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
        with closing(self._run_each(partial(attempt, partial(read_back, work=self.work)), pushed)) as ended:
            for entry, problem in ended:
                with suppress(RepositoryFailure):
                    self.records[entry] = self.work.load(entry)
                if problem:
                    unanswered.setdefault(without_credentials(problem, [entry.url]), []).append(entry)
        for problem, entries in unanswered.items():
            subject = entries[0].name if len(entries) == 1 else repositories(len(entries))
            Screen(err=True).write(one_line(f"Could not check for a merge in {subject}: {problem}"))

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

    def _migrate(self) -> None:
        """A library is migrated only when all its callers are known, so every clone comes first."""
        request = self.request
        records = {entry: record for entry, record in self.records.items() if entry not in self._damaged}
        due = {entry for entry, record in records.items() if request.needs_migration(record, self.work.clone(entry))}
        finished = [entry for entry, record in records.items() if entry not in due and not request.needs_push(record)]
        if done := sum(
            records[e].reached(request.goal) or not (records[e].has_changes or records[e].waits) for e in finished
        ):
            Screen(err=True).write(f"Skipping {done} of {len(self.records)}: finished in an earlier run.")
        with self.work.scratch() as scratch:
            if request.engine and due:
                _require_old_provider(request.engine, request.provider_source)
            fleet = Fleet(Sources({entry: checkout_origin(entry) for entry in self.listed}), scratch, self.records)
            for entry, record in records.items():
                fleet.note_calls(entry, record.calls)
            relinked = {e for e, record in records.items() if record.dependencies != fleet.names_called_by(e)}
            waiting = relinked | self._with_news([e for e in finished if records[e].waits and e not in relinked], fleet)
            waiting |= {entry for entry, record in records.items() if record.waits and request.needs_push(record)}
            waiting |= {entry for entry, record in records.items() if request.may_raise_unlisted_pins(record)}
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
            for record in self.records.values():  # the list may have grown since the record was written
                record.uninspected = fleet.unlisted(record.uninspected)

    def _with_news(self, waiting: Sequence[Listed], fleet: Fleet) -> set[Listed]:
        """The others need no new clone. One that cannot be asked counts too: its clone will say why."""

        def ask(entry: Listed) -> bool:
            return is_as_recorded(entry, self.records[entry], fleet, raise_pins=self.request.raise_pins)

        with closing(self._run_each(partial(attempt, ask), waiting)) as ended:
            return {entry for entry, answer in ended if answer is not True}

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
            _show_progress(number, len(entries), entry, self._settle(entry, fleet.unread[entry]))
        if not (tasks := [entry for entry in entries if entry not in failed]):
            return
        import_module("codemod.engine.planner")  # once, before the workers fork
        install_step()
        self._fetch_releases(tasks, fleet)

        def work_on(entry: Listed) -> str:
            return attempt(lambda entry: Job(self.work, self.request, fleet, entry).advance(), entry)

        # The questions need this process's terminal.
        ended = ((entry, work_on(entry)) for entry in tasks) if self.request.review else self._run_each(work_on, tasks)
        with closing(ended):
            for number, (entry, problem) in enumerate(ended, len(failed) + 1):
                _show_progress(number, len(entries), entry, self._settle(entry, problem))

    def _fetch_releases(self, callers: Sequence[Listed], fleet: Fleet) -> None:
        """Side by side, as the first job plans them all and would fetch them in turn. The jobs report failures."""
        pinned: dict[Listed, dict[ListedModule, None]] = {}
        for caller in callers:
            for _, module in fleet.listed_calls(caller):
                pinned.setdefault(module.entry, {})[module] = None

        def fetch(library: Listed) -> None:
            for module in pinned[library]:
                fleet.dependencies.pinned(module)

        if len(pinned) > 1:
            list(self._run_each(partial(attempt, fetch), list(pinned)))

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
                record = self._settle(entry, str(problem))
            _show_progress(number, len(entries), entry, record)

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


def _show_progress(number: int, total: int, entry: Listed, record: Record) -> None:
    Screen(err=True).write(f"[{number:{len(str(total))}}/{total}] {progress_text(outcome.member(entry, record).row)}")
