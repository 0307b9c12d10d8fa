"""Draws the conclusion for each block from the trials of its module."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from codemod.archived import TEMPLATE_TYPES
from codemod.hcl.nodes import Address
from codemod.hcl.template import constant
from codemod.results import ONLY_NEW_FAILS
from codemod.verify.modules import kind_of
from codemod.verify.pairs import FILE_TYPES
from codemod.verify.rendering.excerpt import SOURCE, Formula, in_order, inputs_of
from codemod.verify.rendering.translate import INVENTED_FILE
from codemod.verify.sampling.templates import INVENTED_TEMPLATE
from codemod.verify.secrecy import masked
from codemod.verify.verdicts.comparisons import Comparison
from codemod.verify.verdicts.differences import (
    all_text,
    block_texts,
    changed_lines,
    consumer_values,
    difference,
    reaches,
)
from codemod.verify.verdicts.first_difference import texts_in
from codemod.verify.verdicts.trials import Evaluation, Steps, Trial, Trials

_MOST_EXAMINED = 3  # differing trials of one comparison
_LONGEST_MESSAGE = 300
_ADVICE = "; this function works only"
_NAMES_ONLY = re.compile(
    r'(?:no (?:variable|function) named|does not contain key|Call to function) "[\w-]+"|no file exists'
)
_MINOR = re.compile("a line break at its end|had mode")
_ENGINE_TOO_OLD = 'no function named "templatestring"'
_INVENTED = INVENTED_TEMPLATE.replace("$$", "$").strip()
NEVER_READ = "nothing read it"

Agreed = dict[Comparison, list[Trial]]


class Conclusion(NamedTuple):
    result: Literal["same", "different", "not checked"]
    detail: str
    lines: tuple[frozenset[str], ...] = ()  # that changed, on the sample shown and then on the others; not to be shown
    may_retry: bool = False  # other samples may settle it


class Conclusions:
    """`gather` sorts the trials into those that agree and those that differ. Then `of` answers for each block."""

    def __init__(self, trials: Trials) -> None:
        self._trials, self._pair = trials, trials.pair
        self._comparisons: dict[Address, list[Comparison]] = defaultdict(list)
        self.agreed: Agreed = defaultdict(list)
        self._differing: dict[Comparison, list[Trial]] = defaultdict(list)
        self._minor: set[Trial] = set()
        self._blamed: dict[Address, list[Trial]] = defaultdict(list)
        # Beside another block's difference, a block's text may be intact, or it may be hidden.
        self._intact: dict[tuple[Comparison, Address], list[Trial]] = defaultdict(list)
        self._hidden_by: dict[Address, Address] = {}
        self._always_failing: dict[Comparison, Trial] = {}  # the old side fails wherever it has instances

    def gather(self) -> Steps:
        differing = [trial for comparison in self._trials.comparisons for trial in self._sort_trials(comparison)]
        failures = [(trial.new, trial.new_failure) for trial in differing if trial.new_failure]
        failures += [(trial.old, trial.old_failure) for trial in self._always_failing.values() if trial.old_failure]
        yield from self._trials.explain(failures)
        own = {(trial.comparison.old.address, trial.old) for trial in differing if not trial.comparison.consumer}
        for trial in differing:
            self._blame(trial, {block for block in trial.comparison.blocks if (block, trial.old) in own})

    def _sort_trials(self, comparison: Comparison) -> list[Trial]:
        """Gives the differing trials that are most worth showing."""
        for block in comparison.blocks:
            self._comparisons[block].append(comparison)
        if comparison.new is None or self._limit(comparison):
            return []
        failing = [trial for trial in self._trials.of[comparison] if trial.old_failure]
        working = [trial for trial in self._trials.of[comparison] if not trial.old_failure]
        if failing and all(trial.old.value(comparison.old) in ([], {}) for trial in working):
            self._always_failing[comparison] = failing[0]
        differing = self._differing[comparison]
        for trial in working:
            if trial.new_failure:
                if trial.new_failure.role != "input":  # or it is a value that the new declaration rejects
                    differing.append(trial)
            elif found := difference(trial, is_private=True):
                differing.append(trial)
                if _MINOR.search(found):
                    self._minor.add(trial)
            elif not comparison.consumer or consumer_values(trial)[0]:
                self.agreed[comparison].append(trial)
        return sorted(differing, key=self._rank)[:_MOST_EXAMINED]

    def _limit(self, comparison: Comparison) -> str | None:
        consumer = comparison.consumer
        if consumer and consumer.old and self._trials.limits.reads_empty_vars(consumer.old):
            return "its vars are read and may be empty, which a data source in the resource's place would give as null"
        behind = in_order([comparison.new]) if comparison.new and not consumer else []
        if any(formula.address[-1] == "source" and kind_of(formula.address[:-1]) in FILE_TYPES for formula in behind):
            return "the local_file that replaces it sets source instead of content"
        return self._trials.unsupported.get(comparison.old)

    def _rank(self, trial: Trial) -> tuple[bool, ...]:
        """A failure matters most, and then a sample that may be shown. Real samples come first as it is."""
        is_private = bool(trial.samples.private(trial.sample))
        return bool(self._why_unrealistic(trial)), not trial.new_failure, trial in self._minor, is_private

    def _why_unrealistic(self, trial: Trial) -> str:
        """Why the sample may never occur, as a phrase after "differs only". Empty if it can."""
        comparison = trial.comparison
        if any(self._has_invented_template(block, trial) for block in comparison.blocks):
            return "on an invented template"
        for address in sorted(comparison.inputs - trial.sample.real.keys()):
            if (address in self._pair.old.definitions) != (address in self._pair.new.definitions):
                return f"with an invented value for {'.'.join(address)}, which only one side has"
            if kind_of(address) in TEMPLATE_TYPES and address not in inputs_of(comparison.old):
                return f"with an invented text for {'.'.join(address)}, which is read in its place"
            if any(trial.old.value(rule) is not True for rule in self._trials.conditions.get(address, [])):
                return f"with a value that the validation of {'.'.join(address)} rejects"
        return ""

    def _has_invented_template(self, block: Address, trial: Trial) -> bool:
        instances = trial.old.instances(self._trials.old.excerpt.value(block))
        folder = self._trials.scratch.samples
        return any(_INVENTED in (i.get("rendered") or "") or i.get(SOURCE, "").startswith(folder) for i in instances)

    def _blame(self, trial: Trial, differing: set[Address]) -> None:
        """A difference belongs to the first block whose text is lost, or else to the nearest."""
        comparison, failure = trial.comparison, trial.new_failure
        assert comparison.new
        before, now = "\0".join(texts_in(trial.old.value(comparison.old))), all_text(comparison.new, trial.new)
        absent = {block for block in comparison.blocks if not reaches(block, trial, now)}
        lost = differing | {block for block in absent if failure or reaches(block, trial, before)}
        named = {block for block in lost if failure and self._is_named(block, failure, trial.new)}
        order = [formula.address for formula in in_order([comparison.old])]
        culprit = min(named or lost or comparison.nearest, key=order.index)
        self._blamed[culprit].append(trial)
        for block in comparison.blocks - {culprit}:
            if block in absent:
                self._hidden_by.setdefault(block, culprit)
            else:
                self._intact[comparison, block].append(trial)

    def _is_named(self, block: Address, failure: Formula, evaluation: Evaluation) -> bool:
        """Whether the failure is in the block's replacement, or names its template."""
        template, claim = self._pair.old.argument(block, "template"), self._pair.claims.get(".".join(block))
        files = re.findall(r'([\w.-]+)"', template.text if template else "")
        is_replacement = ".".join(failure.address) == claim.replacement if claim else failure.address[-1] == block[-1]
        return is_replacement or any(name in evaluation.errors[failure] for name in files)

    def of(self, block: Address) -> Conclusion:
        blamed, comparisons = sorted(self._blamed[block], key=self._rank), self._comparisons[block]
        if blamed and not self._why_unrealistic(blamed[0]):
            return self._different(blamed)
        if (other := self._hidden_by.get(block)) and not self._why_unrealistic(self._blamed[other][0]):
            return Conclusion("not checked", f"it is read together with {'.'.join(other)}, which differs")
        if not comparisons:
            return Conclusion("same", NEVER_READ)
        formula = self._trials.old.excerpt.value(block)
        if limit := self._trials.unsupported.get(formula):
            return Conclusion("not checked", limit)
        counts = [other for other in formula.reads if other.role == "instances"]
        has_fixed_count = bool(counts) and not inputs_of(*counts)

        def is_evidence(trial: Trial) -> bool:
            """Only samples that can occur make up for a difference on one that cannot."""
            is_on = has_fixed_count or bool(trial.old.instances(formula))
            return is_on and not (blamed and self._why_unrealistic(trial))

        agreed = {one: list(filter(is_evidence, self.agreed[one] + self._intact[one, block])) for one in comparisons}
        if gap := next(self._gaps(block, formula, agreed, has_fixed_count), None):
            return Conclusion("not checked", f"it differs only {self._why_unrealistic(blamed[0])}") if blamed else gap
        return Conclusion("same", self._basis(block, formula, [t for trials in agreed.values() for t in trials]))

    def _gaps(self, block: Address, formula: Formula, agreed: Agreed, has_fixed_count: bool) -> Iterator[Conclusion]:
        """What the agreeing trials leave open."""

        def gap(reason: str) -> Conclusion:
            return Conclusion("not checked", reason, may_retry=True)

        trials, none_agreed = self._trials.of[self._comparisons[block][0]], not any(agreed.values())
        for gone in (one for one in agreed if one.new is None and block in one.nearest):
            what = f"{gone.label}, which read it, is gone" if gone.consumer else "nothing was found in its place"
            yield Conclusion("not checked", what)
        if not any(trial.old.instances(formula) and formula not in trial.old.causes for trial in trials):
            if any(formula in trial.old.causes for trial in trials):
                errors = (self._old_error(one) for one in agreed if one in self._always_failing)
                yield gap(f"the old block renders on no sample{next(errors, '')}")
            if not has_fixed_count:
                yield gap("its count or for_each gives no instance on any sample")
        for comparison in (one for one in agreed if block in one.nearest or none_agreed):
            limit, label = self._limit(comparison), comparison.label
            if limit and (none_agreed or "its vars" in limit):
                yield Conclusion("not checked", limit)
            elif comparison in self._always_failing and (not has_fixed_count or none_agreed):
                error = self._old_error(comparison)
                yield gap(f"{label}, which reads it, fails on every sample in the old code{error}")
            elif not limit and not agreed[comparison] and not has_fixed_count:
                is_gone = f"{label}, which read it, is gone"
                yield gap(f"{label}, which reads it, is evaluated on no sample" if comparison.new else is_gone)
        new = self._pair.new
        if not (new.callers or new.shows_it_is_a_root) and any(one.loses_module_path for one in agreed):
            yield Conclusion("not checked", "it no longer uses path.module, which only a root module can do without")
        if all(c.consumer and c.is_conditional and not any(_shows(block, t) for t in agreed[c]) for c in agreed):
            yield gap("on every sample, a condition keeps its text from its consumers")

    def _basis(self, block: Address, formula: Formula, agreed: list[Trial]) -> str:
        trials = list({trial.old.places[formula]: trial for trial in reversed(agreed)}.values())
        inputs = inputs_of(formula)
        kinds = {"real" if inputs <= trial.sample.real.keys() else "invented" for trial in trials}
        if any(INVENTED_FILE in text for trial in trials for text in block_texts(block, trial)):
            kinds = {"invented"}
        template = "invented" if all(self._has_invented_template(block, trial) for trial in trials) else "real"
        samples = "1 sample" if len(trials) == 1 else f"{len(trials)} samples"
        return f"{samples}; {template} template, {' and '.join(sorted(kinds, reverse=True))} values"

    def _different(self, blamed: list[Trial]) -> Conclusion:
        trial, failure = blamed[0], blamed[0].new_failure
        is_private = self._is_private(trial, failure)
        if failure and _ENGINE_TOO_OLD in trial.new.errors[failure]:
            return Conclusion("not checked", f"{self._trials.scratch.engine.name} is too old for templatestring")
        if failure and re.search(r'no file exists at "[^"]*-Sample-', trial.new.errors[failure]):
            return Conclusion("not checked", "it differs only with an invented path", may_retry=True)
        if failure:
            found = ONLY_NEW_FAILS + self.quoted(trial.new.errors[failure], is_private=is_private)
        else:
            found = difference(trial, is_private=is_private) or ""
        if doubt := next(self._doubts(trial, is_in_text=not failure and "line " in found), None):
            return Conclusion("not checked", doubt)
        values = trial.samples.describe(trial.sample, trial.comparison.inputs).replace(self._trials.scratch.path, "")
        others = (other for one in dict.fromkeys(t.comparison for t in blamed) for other in self._differing[one])
        lines = tuple(map(changed_lines, [trial, *others]))
        return Conclusion("different", f"{found}; with {values}" if values else found, lines)

    def _doubts(self, trial: Trial, *, is_in_text: bool) -> Iterator[str]:
        """Why a difference may not be real."""
        limits = self._trials.limits
        if self._trials.sampled_locals is not None:
            yield "no sample fits the code around it, and it differs on values that may never occur"
        if is_in_text and limits.may_be_0_11:
            yield from (limit for block in sorted(trial.comparison.blocks) for limit in limits.in_0_11(block))
        for address in trial.comparison.inputs.intersection(trial.samples.retyped_outputs(trial.sample)):
            if (constant(self._pair.old.argument(address, "source")) or "").startswith("."):
                yield f"it differs only if an output of {'.'.join(address)} is a number or a bool"

    def _is_private(self, trial: Trial, failure: Formula | None) -> bool:
        """A provider's error may be about any of the samples."""
        comparison = trial.comparison
        trials = self._trials.of[comparison] if failure and failure.role else [trial]
        has_private_value = any(t.samples.private(t.sample) & comparison.inputs for t in trials)
        return has_private_value or self._trials.holds_secrets(comparison)

    def _old_error(self, comparison: Comparison) -> str:
        trial = self._always_failing[comparison]
        assert trial.old_failure
        return self.quoted(trial.old.errors[trial.old_failure], is_private=self._is_private(trial, trial.old_failure))

    def quoted(self, message: str, *, is_private: bool) -> str:
        """An error of the engine, in brackets. It quotes values in its details and in a provider's summaries."""
        for module in (self._pair.old, self._pair.new):
            message = message.replace(module.snapshot.tree.copy + "/", "")
        if is_private:
            message = ": ".join([re.split(r'\s*[:"]', message)[0], *_NAMES_ONLY.findall(message)[:1]])
        return f" ({masked(message.partition(_ADVICE)[0])[:_LONGEST_MESSAGE].rstrip('.')})"


def _shows(block: Address, trial: Trial) -> bool:
    """Whether the consumer's value follows the block's, or the new code holds the same text."""
    old, new = trial.comparison.old, trial.comparison.new
    words = {word for text in block_texts(block, trial) for word in re.findall(r"\w+", text)[:20]}
    value = "\0".join(texts_in(trial.old.value(old)))
    return all(word in value for word in words) or bool(new and reaches(block, trial, all_text(new, trial.new)))
