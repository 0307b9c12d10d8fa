"""Has the real engine render each migrated block and the code that replaces it, and compares the two."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from itertools import tee
from typing import Any

from codemod.programs.terraform import Terraform
from codemod.project import walk
from codemod.results import Migration, Verdict
from codemod.verify import unclaimed
from codemod.verify.change import Change, planned_changes
from codemod.verify.program import Program
from codemod.verify.scratch import Folder, Scratch
from codemod.verify.trial import Job, Steps, trial

_TRIALS_AT_ONCE = 200  # what they render is held in memory


class Prover:
    """It owns a scratch folder until `close`. Raises TerraformError if the engine or a provider cannot be had."""

    def __init__(self, engine: Terraform) -> None:
        self._engine = engine
        self._folders: dict[str, walk.Folder] = {}

    def close(self) -> None:
        if "scratch" in vars(self):
            self.scratch.close()

    def forget_repositories(self) -> None:
        self._folders.clear()
        if "scratch" in vars(self):
            self.scratch.forget_repositories()

    @cached_property
    def scratch(self) -> Scratch:
        return Scratch(self._engine)

    def check(self, migrations: Iterable[Migration]) -> Iterator[Migration]:
        """Each with a verdict for every migrated block, and for every other block that changed.

        It reads ahead, and a migration may be written only once it has come back.
        """
        given, ahead = tee(migrations)
        verdicts = self.judge(planned_changes(migration, self.scratch, self._folders) for migration in ahead)
        return (migration._replace(verdicts=tuple(found)) for found, migration in zip(verdicts, given, strict=True))

    def judge(self, groups: Iterable[Sequence[Change]]) -> Iterator[list[Verdict]]:
        """The verdicts of each group. Small groups share runs of the engine, whose start costs more than they do."""
        for batch in _batches(groups):
            verdicts = self._verdicts([change for group in batch for change in group])
            yield from (sorted(verdict for change in group for verdict in verdicts[change]) for group in batch)

    def _verdicts(self, changes: list[Change]) -> dict[Change, list[Verdict]]:
        verdicts: dict[Change, list[Verdict]] = {change: [] for change in changes}
        changes = [change for change in changes if not change.old.module.folder.errors]
        owners = {trial(change, claim, self.scratch): change for change in changes for claim in change.claims.values()}
        trials = list(owners)
        texts = {file.text for change in changes for files in unclaimed.changed_files(change) for file in files}
        with ThreadPoolExecutor() as pool:
            # init runs while the samples are chosen, and python-hcl2 while the engine evaluates them.
            installing = pool.submit(self.scratch.install, frozenset(["template"] if trials else []))
            parsing = cache(lambda: pool.submit(unclaimed.read, texts))

            def before_a_run() -> None:
                installing.result()
                parsing()

            for start in range(0, len(trials), _TRIALS_AT_ONCE):
                for steps, verdict in self._run(trials[start : start + _TRIALS_AT_ONCE], before_a_run):
                    verdicts[owners[steps]].append(verdict)
            for change in changes:
                verdicts[change] += unclaimed.unclaimed_changes(change, parsing().result())
        return verdicts

    def _run(self, trials: list[Steps], before_a_run: Callable[[], object]) -> Iterator[tuple[Steps, Verdict]]:
        """Takes all trials a step further with each run of the engine."""
        results: Any = None
        while trials:
            waiting: dict[Steps, list[Job]] = {}
            for steps in trials:
                try:
                    waiting[steps] = steps.send(results)
                except StopIteration as end:
                    yield steps, end.value
            trials, jobs = list(waiting), [job for wanted in waiting.values() for job in wanted]
            before_a_run()
            results = self.scratch.evaluate([job for job in jobs if isinstance(job, Program)])
            results |= self.scratch.render([job for job in jobs if isinstance(job, Folder)])


def _batches(groups: Iterable[Sequence[Change]]) -> Iterator[list[Sequence[Change]]]:
    batch, size = [], 0
    for group in groups:
        batch.append(group)
        size += sum(len(change.claims) for change in group)
        if size >= _TRIALS_AT_ONCE // 2:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
