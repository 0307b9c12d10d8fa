"""The check of one block: which samples to try next, and what their results amount to."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterable
from functools import cache
from typing import Any, Literal, NamedTuple

from codemod.analysis.values import is_true
from codemod.hcl.nodes import Address, Block
from codemod.hcl.scan import HclError
from codemod.report.summary import plural
from codemod.results import Verdict
from codemod.verify.change import Change, Claim
from codemod.verify.compare import Comparer
from codemod.verify.excerpt import Excerpt
from codemod.verify.experiment import Experiment
from codemod.verify.limits import language_version_of, limits
from codemod.verify.program import Program
from codemod.verify.samples import Sample, Samples
from codemod.verify.scratch import Failure, File, Folder, Scratch
from codemod.verify.secrecy import masked
from codemod.verify.shapes import Shaper

# A trial yields what it needs evaluated and is sent the results, so that all trials can share each run of the engine.
Job = Program | Folder
Steps = Generator[list[Job], dict[Job, Any], Verdict]

_LONGEST_MESSAGE = 300
_ADVICE = "; this function works only"
_NAMES_ONLY = re.compile(
    r'(?:no (?:variable|function) named|does not contain key|Call to function) "[\w-]+"|no file exists'
)
_ENGINE_TOO_OLD = 'no function named "templatestring"'


class Outcome(NamedTuple):
    """Of one sample. `old` is a Failure if the sample proves nothing."""

    sample: Sample
    old: Any
    new: Any = None
    made: tuple[dict[str, File], ...] = ()


def trial(change: Change, claim: Claim, scratch: Scratch) -> Steps:
    def verdict(result: Literal["same", "different", "not checked"], detail: str) -> Verdict:
        return Verdict(change.new.module.path, claim.path, claim.line, ".".join(claim.address), result, detail)

    target = change.old.target(claim.address)
    if target is None:
        return verdict("not checked", "its block cannot be read")
    try:
        if target.kind == "template_dir" and any(map(_destroys, _removals(change, claim))):
            return verdict("different", "its removed block destroys it, which deletes the destination")
        first = attempt = _Attempt(Experiment(change, claim, target, set()), claim, scratch)
        if limit := next(limits(first.experiment, claim), None):
            return verdict("not checked", limit)
        yield from attempt.explore()
        if attempt.gap() and not attempt.difference() and (shared := _shared_locals(first.experiment)):
            # No sample got through the locals, so they get samples themselves.
            attempt = _Attempt(Experiment(change, claim, target, shared), claim, scratch)
            yield from attempt.explore()
        if any(isinstance(o.new, Failure) and _ENGINE_TOO_OLD in o.new.message for o in attempt.proofs):
            return verdict("not checked", f"{scratch.engine.name} is too old for templatestring")
        if difference := attempt.difference():
            return verdict("different", difference)
        if attempt.gap():
            return verdict("not checked", first.gap() or "")
        return verdict("same", plural(len(attempt.proofs), "sample"))
    except (HclError, OSError, RecursionError, ValueError) as problem:
        return verdict("not checked", f"code that bears on it cannot be read: {masked(str(problem))}")


def _removals(change: Change, claim: Claim) -> list[Block]:
    blocks = change.new.module.blocks("removed")
    return [block for block in blocks if (gone := block.get("from")) and gone.text == ".".join(claim.address)]


def _destroys(removed: Block) -> bool:
    return any(is_true(lifecycle.get("destroy")) for lifecycle in removed.blocks("lifecycle"))


def _shared_locals(experiment: Experiment) -> set[Address]:
    """Those that are the same on both sides, and that neither read a rendered block nor supply a template."""
    old, new = experiment.change.old.module, experiment.change.new.module

    @cache
    def is_shared(address: Address) -> bool:
        if address[0] != "local":
            return not experiment.change.is_rendered(address)
        before, after = old.local(address[-1]), new.local(address[-1])
        is_same = [item.value.text for item in before] == [item.value.text for item in after]
        return bool(before) and is_same and all(is_shared(ref.address) for ref in before[0].references)

    sources = (t.get(name) for t in experiment.old.targets.values() for name in ("template", "source_dir"))
    kept = {ref.address for source in sources if source for ref in source.references}
    return {ref.address for ref in experiment.references if ref.root == "local" and is_shared(ref.address)} - kept


class _Attempt:
    def __init__(self, experiment: Experiment, claim: Claim, scratch: Scratch) -> None:
        self.experiment, self._scratch = experiment, scratch
        shaper = Shaper(scratch.file_with, trusts="T305" in claim.assumed)
        is_0_11 = bool(language_version_of(experiment.target).is_0_11)
        self._samples = Samples(experiment.change, experiment.wants, shaper, is_0_11=is_0_11)
        self._outcomes: dict[tuple[Program, Program], Outcome] = {}

    @property
    def proofs(self) -> list[Outcome]:
        return [outcome for outcome in self._outcomes.values() if not isinstance(outcome.old, Failure)]

    def explore(self) -> Generator[list[Job], dict[Job, Any], None]:
        samples, base = self._samples, Sample({}, {})
        yield from self._try([*samples.around(base), *samples.given()])
        if not self._renders(self._outcomes[self._programs(base)]):
            working = next(filter(self._renders, self._outcomes.values()), None)
            if working is None:
                return
            base = working.sample
            yield from self._try(samples.around(base))
        if any(isinstance(self._outcomes[self._programs(mixed)].old, Failure) for mixed in samples.mixed_types(base)):
            yield from self._try(samples.each_type_alone(base))

    def _programs(self, sample: Sample) -> tuple[Program, Program]:
        inputs = self._samples.inputs(sample)
        return self.experiment.old.program(inputs), self.experiment.new.program(inputs)

    def _try(self, samples: Iterable[Sample]) -> Generator[list[Job], dict[Job, Any], None]:
        fresh: dict[tuple[Program, Program], Sample] = {}
        for sample in samples:
            if (programs := self._programs(sample)) not in self._outcomes:
                fresh.setdefault(programs, sample)
        values = yield [program for programs in fresh for program in programs]
        for old, new in fresh:
            if any(not isinstance(values[side], Failure) and None in (values[side] or [None]) for side in (old, new)):
                values = values | {old: Failure("a value is only known after apply")}
        folders = {
            old: []
            if isinstance(values[old], Failure)
            else list(self.experiment.folders(values[old], self._scratch.path))
            for old, _ in fresh
        }
        wanted: list[Job] = [folder for found in folders.values() for folder in found if isinstance(folder, Folder)]
        rendered = (yield wanted) if wanted else {}
        for (old, new), sample in fresh.items():
            made: list[Any] = [rendered[folder] if isinstance(folder, Folder) else folder for folder in folders[old]]
            failure = next((files for files in made if isinstance(files, Failure)), None)
            self._outcomes[old, new] = Outcome(sample, failure or values[old], values[new], tuple(made))

    def _renders(self, outcome: Outcome) -> bool:
        return not isinstance(outcome.old, Failure) and bool(self.experiment.instances(outcome.old))

    def difference(self) -> str | None:
        """On a sample that may be shown, if there is one."""
        for sample, old, new, made in sorted(self.proofs, key=lambda outcome: self._samples.is_private(outcome.sample)):
            if isinstance(new, Failure):
                found: str | None = f"only the new code fails{self._cause(sample, new, self.experiment.new)}"
            elif found := self.experiment.difference(old, new, list(made), Comparer(is_private=True)):
                found = self.experiment.difference(old, new, list(made), Comparer(is_private=self._is_private(sample)))
            if found:
                values = self._samples.describe(sample).replace(self._scratch.path, "")
                return f"{found}; with {values}" if values else found
        return None

    def gap(self) -> str | None:
        """Why the samples so far do not show the two to be the same."""
        if not any(map(self._renders, self._outcomes.values())):
            failed = next((o for o in self._outcomes.values() if isinstance(o.old, Failure)), None)
            if failed:
                return (
                    f"the old block renders on no sample{self._cause(failed.sample, failed.old, self.experiment.old)}"
                )
            if not self.experiment.is_always_off:
                return "no sample switches it on"
        for index, reader in enumerate(self.experiment.readers, 1):
            if not reader.is_extra and not any(outcome.old[index] for outcome in self.proofs):
                return f"{reader.label}, which reads it, fails on every sample in the old code"
        return next((f"{label}, which read it, is gone" for label in self.experiment.lost_readers), None)

    def _is_private(self, sample: Sample) -> bool:
        return self._samples.is_private(sample) or self.experiment.holds_secrets

    def _cause(self, sample: Sample, failure: Failure, excerpt: Excerpt) -> str:
        """The engine quotes values in its details and in the provider's summaries, but not in its own."""
        message = excerpt.in_own_words(failure.message)
        if self._is_private(sample):
            message = ": ".join([re.split(r'\s*[:"]', message)[0], *_NAMES_ONLY.findall(message)[:1]])
        return f" ({masked(message.partition(_ADVICE)[0])[:_LONGEST_MESSAGE].rstrip('.')})"
