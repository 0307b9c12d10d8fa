"""Has the real engine render each migrated block and the code that replaces it, and compares the two."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import tee
from typing import Any

from codemod.archived import PROVIDER_NAME, PROVIDER_SOURCE
from codemod.programs.cancelling import private_folder
from codemod.programs.terraform import EngineThreads, Terraform, TerraformError
from codemod.project.walk import Folder
from codemod.results import Migration, Verdict
from codemod.verify.pairs import ModulePair, PassedValues
from codemod.verify.rendering.program import Program
from codemod.verify.rendering.scratch import FolderJob, Scratch
from codemod.verify.snapshots import planned_pairs
from codemod.verify.verdicts.module_check import ModuleCheck
from codemod.verify.verdicts.trials import Job, Steps

_RAISED = "it moves to another release, and verify does not compare remote modules: run `codemod rehearse`"
_BLOCKS_AT_ONCE = 200  # what they render is held in memory
_STACK_FOR_DEEPEST_NESTING = 6000


class Prover:
    """Checks migrations in a scratch folder, until `close`. Raises TerraformError without an engine or a provider."""

    def __init__(self, engine: Terraform, provider_source: str | None = None) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _STACK_FOR_DEEPEST_NESTING))
        self._folders: dict[str, Folder] = {}
        stack = ExitStack()
        self.scratch = Scratch(engine, stack.enter_context(private_folder()), provider_source or PROVIDER_SOURCE)
        self.close = stack.close

    def forget_repositories(self) -> None:
        self._folders.clear()
        self.scratch.forget_repositories()

    def why_no_old_provider(self) -> str:
        """The engine's error if init cannot install the old provider, or else an empty text."""
        try:
            self.scratch.install({PROVIDER_NAME})
        except TerraformError as error:
            return str(error)
        return ""

    def check(self, migrations: Iterable[Migration], passed: PassedValues | None = None) -> Iterator[Migration]:
        """The migrations, with a verdict for every migrated block and for every other block that changed.

        It reads ahead, and a migration may be written only once it has come back.
        """
        given, ahead = tee(migrations)
        groups = self.check_modules(planned_pairs(each, self.scratch, self._folders, passed or {}) for each in ahead)
        for group, migration in zip(groups, given, strict=True):
            verdicts = tuple(verdict for found in group for verdict in found.verdicts)
            yield self.with_raised_pins(migration._replace(verdicts=verdicts))

    @staticmethod
    def with_raised_pins(migration: Migration) -> Migration:
        """The migration, with "not checked" for each call that it moves to another release of a remote module."""
        raised = (call for call in migration.remote if call.action == "raised")
        added = (Verdict(c.module, c.path, c.line, c.address, "not checked", _RAISED) for c in raised)
        judged = {(verdict.module, verdict.address) for verdict in migration.verdicts}
        new = (verdict for verdict in added if (verdict.module, verdict.address) not in judged)
        return migration._replace(verdicts=tuple(sorted([*migration.verdicts, *new])))

    def check_modules(self, groups: Iterable[Sequence[ModulePair]]) -> Iterator[list[ModuleCheck]]:
        """Checks each group of modules. Small groups share runs of the engine, whose start costs more than they do."""
        batch, size = [], 0
        for group in groups:
            batch.append([ModuleCheck(pair) for pair in group])
            size += sum(len(pair.migrated) for pair in group)
            if size >= _BLOCKS_AT_ONCE:
                yield from self._finished(batch)
                batch, size = [], 0
        yield from self._finished(batch)

    def _finished(self, batch: list[list[ModuleCheck]]) -> list[list[ModuleCheck]]:
        """Runs the checks to their end. Each run of the engine takes them all a step further."""
        checks = [check for group in batch for check in group]
        waiting = [check.steps(self.scratch) for check in checks]
        rendered: Any = None
        with EngineThreads(1) as pool:  # init runs while the samples are chosen
            is_needed = any(check.pair.migrated for check in checks)
            installing = pool.submit(self.scratch.install, {PROVIDER_NAME}) if is_needed else None
            while waiting:
                asked: dict[Steps, Sequence[Job]] = {}
                for steps in waiting:
                    with suppress(StopIteration):
                        asked[steps] = steps.send(rendered)
                waiting, jobs = list(asked), [job for found in asked.values() for job in found]
                if installing:
                    installing.result()
                self.scratch.evaluate([job for job in jobs if isinstance(job, Program) and job.size])
                rendered = self.scratch.render([job for job in jobs if isinstance(job, FolderJob)])
        return batch
