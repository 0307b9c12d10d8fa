"""Has the real engine render each migrated block and the code that replaces it, and compares the two."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from typing import Any

from codemod import discover
from codemod.results import Migration, Verdict
from codemod.terraform.binary import Engine
from codemod.verify import unclaimed
from codemod.verify.change import Change, planned_changes
from codemod.verify.program import Program
from codemod.verify.scratch import Folder, Scratch
from codemod.verify.trial import Job, Steps, trial

_TRIALS_AT_ONCE = 50  # what they render is held in memory


class Prover:
    """Use it in a `with`: it owns a scratch folder. Raises EngineError if the engine or a provider cannot be had."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._folders: dict[str, discover.Folder] = {}

    def __enter__(self) -> Prover:
        return self

    def __exit__(self, *problem: object) -> None:
        if "scratch" in vars(self):
            self.scratch.close()

    @cached_property
    def scratch(self) -> Scratch:
        return Scratch(self._engine)

    def check(self, migration: Migration) -> list[Verdict]:
        """A verdict for each migrated block, and for each other block that changed. Nothing may be written yet."""
        return self.judge(planned_changes(migration, self.scratch, self._folders))

    def judge(self, changes: Sequence[Change]) -> list[Verdict]:
        changes = [change for change in changes if not change.old.module.folder.errors]
        trials = [trial(change, claim, self.scratch) for change in changes for claim in change.claims.values()]
        texts = {file.text for change in changes for files in unclaimed.changed_files(change) for file in files}
        verdicts: list[Verdict] = []
        with ThreadPoolExecutor() as pool:
            # init runs while the samples are chosen, and python-hcl2 while the engine evaluates them.
            installing = pool.submit(self.scratch.install, frozenset(["template"] if trials else []))
            parsing = cache(lambda: pool.submit(unclaimed.read, texts))

            def before_a_run() -> None:
                installing.result()
                parsing()

            for start in range(0, len(trials), _TRIALS_AT_ONCE):
                verdicts += self._run(trials[start : start + _TRIALS_AT_ONCE], before_a_run)
            verdicts += [
                found for change in changes for found in unclaimed.unclaimed_changes(change, parsing().result())
            ]
        return sorted(verdicts)

    def _run(self, trials: list[Steps], before_a_run: Callable[[], object]) -> Iterator[Verdict]:
        """Takes all trials a step further with each run of the engine."""
        results: Any = None
        while trials:
            waiting: dict[Steps, list[Job]] = {}
            for steps in trials:
                try:
                    waiting[steps] = steps.send(results)
                except StopIteration as end:
                    yield end.value
            trials, jobs = list(waiting), [job for wanted in waiting.values() for job in wanted]
            before_a_run()
            results = self.scratch.evaluate([job for job in jobs if isinstance(job, Program)])
            results |= self.scratch.render([job for job in jobs if isinstance(job, Folder)])
