"""Finds the repositories that have work left, clones them and their callers, and gives each a job."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from importlib import import_module

from codemod.bulk.errors import CannotStart
from codemod.bulk.forges.forge import MERGED
from codemod.bulk.graph.fleet import Fleet, Head
from codemod.bulk.graph.sources import ListedModule, Sources
from codemod.bulk.job import Job, has_other_callers, is_as_recorded
from codemod.bulk.listing import Listed
from codemod.bulk.publish.push import checkout_origin
from codemod.bulk.publish.steps import install_step
from codemod.bulk.request import Request
from codemod.bulk.shard import Shard, attempt
from codemod.programs.terraform import Terraform
from codemod.project.redact import without_credentials
from codemod.report.fleet import repositories
from codemod.report.markdown import one_line
from codemod.report.terminal import Screen


def migrate(shard: Shard, request: Request) -> None:
    with shard.work.scratch() as scratch:
        sources = Sources({entry: checkout_origin(entry) for entry in shard.listed})
        _Schedule(shard, request, Fleet(sources, scratch, shard.records)).run()


class _Schedule:
    def __init__(self, shard: Shard, request: Request, fleet: Fleet) -> None:
        self.shard, self.request, self.fleet = shard, request, fleet
        self.records = {entry: record for entry, record in shard.records.items() if entry not in shard.damaged}
        for entry, record in self.records.items():
            fleet.note_calls(entry, record.calls)

    def run(self) -> None:
        """A library is migrated only when all its callers are known, so every clone comes first."""
        shard, request, fleet, records = self.shard, self.request, self.fleet, self.records
        due = {entry for entry, record in records.items() if request.needs_migration(record, shard.work.clone(entry))}
        finished = [entry for entry, record in records.items() if entry not in due and not request.needs_push(record)]
        if done := sum(map(self._is_at_goal, finished)):
            Screen(err=True).write(f"Skipping {done} of {len(shard.records)}: finished in an earlier run.")
        if request.engine and due:
            _require_old_provider(request.engine, request.provider_source)
        changed = self._with_news([entry for entry in records if entry not in due])
        self._clone([entry for entry in records if entry in due or entry in changed])
        outdated = self._clone_callers()
        failed = [entry for entry in records if entry in fleet.unread and (entry in due or entry in outdated)]
        skipped = {*finished} - changed - outdated
        for entry in (entry for entry in skipped if records[entry].error):
            shard.settle(entry, "")  # what failed is a pull request, or is not asked for now
        for entry in (entry for entry in fleet.unread if entry not in failed):
            problem = without_credentials(fleet.unread[entry], [entry.url])
            Screen(err=True).write(one_line(f"Could not look at {entry.name}: {problem}"))
        self._advance([entry for entry in records if entry not in skipped], failed)
        for record in shard.records.values():  # the list may have grown since the record was written
            record.uninspected = fleet.unlisted(record.uninspected)

    def _is_at_goal(self, entry: Listed) -> bool:
        record = self.records[entry]
        is_merged = record.request_state == MERGED
        return is_merged or record.reached(self.request.goal) or not (record.has_changes or record.waits)

    def _with_news(self, migrated: Sequence[Listed]) -> set[Listed]:
        """Those that need a new clone to see where they stand. One that cannot be asked does: the clone says why."""
        request, fleet, records = self.request, self.fleet, self.records
        found = {
            entry
            for entry in migrated
            if records[entry].dependencies != fleet.names_called_by(entry)
            or request.may_raise_unlisted_pins(records[entry])
        }

        def ask(entry: Listed) -> bool:
            return is_as_recorded(entry, records[entry], fleet, raise_pins=request.raise_pins)

        waiting = [entry for entry in migrated if records[entry].waits and entry not in found]
        with closing(self.shard.each(ask, waiting)) as ended:
            return found | {entry for entry, answer in ended if answer is not True}

    def _clone_callers(self) -> set[Listed]:
        """Those of the libraries that may be migrated now, in any shard. Returns the ones that are due for that."""
        fleet, records = self.fleet, self.records

        def outdated() -> set[Listed]:
            return {entry for entry, record in records.items() if has_other_callers(entry, record, fleet)}

        libraries = [entry for entry, head in fleet.heads.items() if head.mentions_provider]
        if libraries or outdated() or any(record.risks_to_callers for record in records.values()):
            self._clone([entry for entry in self.shard.listed if entry not in records])
        found = outdated()
        self._clone([*sorted(found), *fleet.callers([*libraries, *found])])
        return found

    def _clone(self, entries: Sequence[Listed]) -> None:
        fleet = self.fleet
        if not (new := [e for e in dict.fromkeys(entries) if e not in fleet.heads and e not in fleet.unread]):
            return
        Screen(err=True).write(f"Cloning {repositories(len(new))}.")
        with closing(self.shard.each(partial(fleet.clone, options_for=self.request.options_for), new)) as ended:
            for entry, head in ended:
                if isinstance(head, Head):
                    fleet.heads[entry] = head
                    fleet.note_calls(entry, head.calls)
                else:
                    fleet.unread[entry] = head

    def _advance(self, entries: Sequence[Listed], failed: Sequence[Listed]) -> None:
        shard, request = self.shard, self.request
        for number, entry in enumerate(failed, 1):
            shard.settle(entry, self.fleet.unread[entry])
            shard.show_progress(number, len(entries), entry)
        if not (tasks := [entry for entry in entries if entry not in failed]):
            return
        import_module("codemod.engine.planner")  # once, before the workers fork
        install_step()
        self._fetch_releases(tasks)

        def advance(entry: Listed) -> None:
            Job(shard.work, request, self.fleet, entry).advance()

        # The questions of --interactive need this process's terminal.
        ended = ((entry, attempt(advance, entry)) for entry in tasks) if request.review else shard.each(advance, tasks)
        with closing(ended):
            for number, (entry, problem) in enumerate(ended, len(failed) + 1):
                shard.settle(entry, problem or "")
                shard.show_progress(number, len(entries), entry)

    def _fetch_releases(self, callers: Sequence[Listed]) -> None:
        """Side by side, as the first job plans them all and would fetch them in turn. The jobs report failures."""
        pinned: dict[Listed, dict[ListedModule, None]] = {}
        for caller in callers:
            for _, module in self.fleet.listed_calls(caller):
                pinned.setdefault(module.entry, {})[module] = None

        def fetch(library: Listed) -> None:
            for module in pinned[library]:
                self.fleet.dependencies.pinned(module)

        if len(pinned) > 1:
            list(self.shard.each(fetch, list(pinned)))


def _require_old_provider(engine: Terraform, provider_source: str | None) -> None:
    """Or each repository would fail with the same words."""
    from codemod.verify.prover import Prover

    if why := Prover(engine, provider_source).why_no_old_provider():
        raise CannotStart(
            f"{why}\n--verify renders the old code with it. Run on a machine that has it, or without --verify."
        )
