"""What an experiment shows of each block."""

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
from codemod.verify.verdicts.compare import texts_in
from codemod.verify.verdicts.differences import all_text, block_texts, changed_lines, difference, reaches, reader_values
from codemod.verify.verdicts.experiment import Evaluation, Experiment, Steps, Trial
from codemod.verify.verdicts.probes import Probe

_MOST_WITNESSES = 3  # of one probe
_LONGEST_MESSAGE = 300
_ADVICE = "; this function works only"
_NAMES_ONLY = re.compile(
    r'(?:no (?:variable|function) named|does not contain key|Call to function) "[\w-]+"|no file exists'
)
_MINOR = re.compile("a line break at its end|had mode")
_ENGINE_TOO_OLD = 'no function named "templatestring"'
_INVENTED = INVENTED_TEMPLATE.replace("$$", "$").strip()


class Conclusion(NamedTuple):
    result: Literal["same", "different", "not checked"]
    detail: str
    lines: tuple[frozenset[str], ...] = ()  # that changed, on the sample shown and then on the others; not to be shown
    may_retry: bool = False  # other samples may settle it


class Witness(NamedTuple):
    probe: Probe
    trial: Trial
    flaw: str  # why it may never occur, as a phrase after "differs only"

    @property
    def cause(self) -> Formula | None:
        return self.trial.new.causes.get(self.probe.new) if self.probe.new else None


class Evidence:
    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self._pair = experiment, experiment.pair
        self._probes: dict[Address, list[Probe]] = defaultdict(list)
        self._agreed: dict[Probe, list[Trial]] = defaultdict(list)
        self._intact: dict[tuple[Probe, Address], list[Trial]] = defaultdict(list)  # beside another's difference
        self._witnesses: dict[Address, list[Witness]] = defaultdict(list)
        self._differing: dict[Probe, list[Trial]] = defaultdict(list)
        self._minor: set[tuple[Probe, Trial]] = set()
        self._hidden_by: dict[Address, Address] = {}
        self._failures: dict[Probe, tuple[Trial, Formula]] = {}  # of old probes that fail wherever they are switched on

    def gather(self) -> Steps:
        witnesses = [witness for probe in self._experiment.probes for witness in self._compare(probe)]
        failures = [(witness.trial.new, witness.cause) for witness in witnesses if witness.cause]
        yield from self._experiment.explain(failures + [(trial.old, cause) for trial, cause in self._failures.values()])
        own = {(w.probe.old.address, w.trial) for w in witnesses if not w.probe.reader}
        for witness in witnesses:
            self._blame(witness, {block for block in witness.probe.blocks if (block, witness.trial) in own})

    def _compare(self, probe: Probe) -> list[Witness]:
        for block in probe.blocks:
            self._probes[block].append(probe)
        trials, found = self._experiment.trials[probe], self._differing[probe]
        if probe.new is None or self._limit(probe):
            return []
        failing = [trial for trial in trials if probe.old in trial.old.causes]
        if failing and all(trial.old.value(probe.old) in ([], {}) for trial in set(trials).difference(failing)):
            self._failures[probe] = failing[0], failing[0].old.causes[probe.old]
        for trial in (trial for trial in trials if probe.old not in trial.old.causes):
            if cause := trial.new.causes.get(probe.new):
                found += [trial] * (cause.role != "input")  # a value that the new declaration rejects
            elif said := difference(probe, trial, is_private=True):
                found.append(trial)
                self._minor.update([(probe, trial)] if _MINOR.search(said) else [])
            elif not probe.reader or reader_values(probe, trial)[0]:
                self._agreed[probe].append(trial)
        witnesses = (Witness(probe, trial, self._flaw(probe, trial)) for trial in found)
        return sorted(witnesses, key=self._rank)[:_MOST_WITNESSES]

    def _limit(self, probe: Probe) -> str | None:
        if probe.reader and probe.reader.old and self._experiment.limits.reads_empty_vars(probe.reader.old):
            return "its vars are read and may be empty, which a data source in the resource's place would give as null"
        behind = in_order([probe.new]) if probe.new and not probe.reader else []
        if any(formula.address[-1] == "source" and kind_of(formula.address[:-1]) in FILE_TYPES for formula in behind):
            return "a local_file in its place copies a file instead of having content"
        return self._experiment.unjudged.get(probe.old)

    def _rank(self, witness: Witness) -> tuple[bool, ...]:
        """A failure matters most, and then a sample that may be shown. Real samples come first as it is."""
        probe, trial, flaw = witness
        return bool(flaw), not witness.cause, (probe, trial) in self._minor, bool(trial.samples.private(trial.sample))

    def _flaw(self, probe: Probe, trial: Trial) -> str:
        if any(self._has_invented_template(block, trial) for block in probe.blocks):
            return "on an invented template"
        for address in sorted(probe.inputs - trial.sample.real.keys()):
            if (address in self._pair.old.definitions) != (address in self._pair.new.definitions):
                return f"with an invented value for {'.'.join(address)}, which only one side has"
            if kind_of(address) in TEMPLATE_TYPES and address not in inputs_of(probe.old):
                return f"with an invented text for {'.'.join(address)}, which is read in its place"
            if any(trial.old.value(rule) is not True for rule in self._experiment.conditions.get(address, [])):
                return f"with a value that the validation of {'.'.join(address)} rejects"
        return ""

    def _has_invented_template(self, block: Address, trial: Trial) -> bool:
        instances = trial.old.instances(self._experiment.old.excerpt.value(block))
        folder = self._experiment.scratch.samples
        return any(_INVENTED in (i.get("rendered") or "") or i.get(SOURCE, "").startswith(folder) for i in instances)

    def _blame(self, witness: Witness, differing: set[Address]) -> None:
        """The first block whose text is lost, or else the nearest. Those that read it show nothing of their own."""
        probe, trial, cause = witness.probe, witness.trial, witness.cause
        assert probe.new
        before, now = "\0".join(texts_in(trial.old.value(probe.old))), all_text(probe.new, trial.new)
        absent = {block for block in probe.blocks if not reaches(block, trial, now)}
        lost = differing | {block for block in absent if cause or reaches(block, trial, before)}
        named = {block for block in lost if cause and self._is_named(block, cause, trial.new)}
        order = [formula.address for formula in in_order([probe.old])]
        culprit = min(named or lost or probe.nearest, key=order.index)
        self._witnesses[culprit].append(witness)
        for block in probe.blocks - {culprit}:
            if block in absent:
                self._hidden_by.setdefault(block, culprit)
            else:
                self._intact[probe, block].append(trial)

    def _is_named(self, block: Address, cause: Formula, evaluation: Evaluation) -> bool:
        template, claim = self._pair.old.argument(block, "template"), self._pair.claims.get(".".join(block))
        files = re.findall(r'([\w.-]+)"', template.text if template else "")
        is_replacement = ".".join(cause.address) == claim.replacement if claim else cause.address[-1] == block[-1]
        return is_replacement or any(name in evaluation.errors[cause] for name in files)

    def conclusion(self, block: Address) -> Conclusion:
        witnesses, probes = sorted(self._witnesses[block], key=self._rank), self._probes[block]
        if witnesses and not witnesses[0].flaw:
            return self._differs(block, witnesses)
        if (other := self._hidden_by.get(block)) and not any(w.flaw for w in self._witnesses[other][:1]):
            return Conclusion("not checked", f"it is read together with {'.'.join(other)}, which differs")
        if not probes:
            return Conclusion("same", "nothing read it")
        formula = self._experiment.old.excerpt.value(block)
        if limit := self._experiment.unjudged.get(formula):
            return Conclusion("not checked", limit)
        agreed = {probe: self._agreed[probe] + self._intact[probe, block] for probe in probes}
        if witnesses:  # then only samples that can occur make up for it
            agreed = {p: [t for t in trials if not self._flaw(p, t)] for p, trials in agreed.items()}
        is_always_off = not any(f.role == "input" for f in self._behind_count(formula))
        agreed = {p: [t for t in trials if is_always_off or t.old.instances(formula)] for p, trials in agreed.items()}
        if gap := next(self._gaps(block, formula, agreed, is_always_off), None):
            return Conclusion("not checked", f"it differs only {witnesses[0].flaw}") if witnesses else gap
        return Conclusion("same", self._basis(block, formula, [t for trials in agreed.values() for t in trials]))

    def _behind_count(self, block: Formula) -> list[Formula]:
        counts = [other for other in block.reads if other.role == "instances"]
        return in_order(counts) if counts else [Formula((), "input")]

    def _gaps(
        self, block: Address, formula: Formula, agreed: dict[Probe, list[Trial]], is_off: bool
    ) -> Iterator[Conclusion]:
        def gap(reason: str) -> Conclusion:
            return Conclusion("not checked", reason, may_retry=True)

        trials = self._experiment.trials[self._probes[block][0]]
        for probe in (probe for probe in agreed if probe.new is None and block in probe.nearest):
            what = f"{probe.reader.label}, which read it, is gone" if probe.reader else "nothing was found in its place"
            yield Conclusion("not checked", what)
        if not any(trial.old.instances(formula) and formula not in trial.old.causes for trial in trials):
            if any(formula in trial.old.causes for trial in trials):
                failed = (probe for probe in agreed if probe in self._failures)
                yield gap(f"the old block renders on no sample{next(map(self._old_failure, failed), '')}")
            if not is_off:
                yield gap("no sample switches it on")
        for probe in (probe for probe in agreed if block in probe.nearest or not any(agreed.values())):
            limit, label = self._limit(probe), probe.reader.label if probe.reader else ".".join(probe.old.address)
            if limit and (not any(agreed.values()) or "its vars" in limit):
                yield Conclusion("not checked", limit)
            elif probe in self._failures and (not is_off or not any(agreed.values())):
                yield gap(f"{label}, which reads it, fails on every sample in the old code{self._old_failure(probe)}")
            elif not limit and not agreed[probe] and not is_off:
                is_gone = f"{label}, which read it, is gone"
                yield gap(f"no sample gets through to {label}, which reads it" if probe.new else is_gone)
        new = self._pair.new
        if not (new.callers or new.shows_it_is_a_root) and any(probe.loses_module_path for probe in agreed):
            yield Conclusion("not checked", "it no longer uses path.module, which only a root module can do without")
        if all(p.reader and p.is_conditional and not self._shows(block, p, agreed[p]) for p in agreed):
            yield gap("no sample lets its text reach a reader")

    def _shows(self, block: Address, probe: Probe, trials: list[Trial]) -> bool:
        """Whether the reader's value follows the block's, or the new code holds the same text."""
        assert probe.new or not trials
        for trial in trials:
            words = {word for text in block_texts(block, trial) for word in re.findall(r"\w+", text)[:20]}
            if all(word in "\0".join(texts_in(trial.old.value(probe.old))) for word in words):
                return True
            if probe.new and reaches(block, trial, all_text(probe.new, trial.new)):
                return True
        return False

    def _basis(self, block: Address, formula: Formula, agreed: list[Trial]) -> str:
        trials = list({trial.old.places[formula]: trial for trial in reversed(agreed)}.values())
        inputs = inputs_of(formula)
        kinds = {"real" if inputs <= trial.sample.real.keys() else "invented" for trial in trials}
        if any(INVENTED_FILE in text for trial in trials for text in block_texts(block, trial)):
            kinds = {"invented"}
        template = "invented" if all(self._has_invented_template(block, trial) for trial in trials) else "real"
        values = " and ".join(sorted(kinds, reverse=True))
        return f"{len(trials)} sample{'s' * (len(trials) != 1)}; {template} template, {values} values"

    def _differs(self, block: Address, witnesses: list[Witness]) -> Conclusion:
        (probe, trial, _), cause = witnesses[0], witnesses[0].cause
        is_private = self._is_private(probe, trial, cause)
        if cause and _ENGINE_TOO_OLD in trial.new.errors[cause]:
            return Conclusion("not checked", f"{self._experiment.scratch.engine.name} is too old for templatestring")
        if cause and re.search(r'no file exists at "[^"]*-Sample-', trial.new.errors[cause]):
            return Conclusion("not checked", "it differs only with an invented path", may_retry=True)
        if cause:
            found = ONLY_NEW_FAILS + self.quoted(trial.new.errors[cause], is_private=is_private)
        else:
            found = difference(probe, trial, is_private=is_private) or ""
        values = trial.samples.describe(trial.sample, probe.inputs).replace(self._experiment.scratch.path, "")
        detail = f"{found}; with {values}" if values else found
        if doubt := next(self._doubts(probe, trial, is_in_text=not cause and "line " in found), None):
            return Conclusion("not checked", doubt)
        probes = dict.fromkeys(witness.probe for witness in witnesses)
        lines = [changed_lines(probe, trial), *(changed_lines(p, t) for p in probes for t in self._differing[p])]
        return Conclusion("different", detail, tuple(lines))

    def _doubts(self, probe: Probe, trial: Trial, *, is_in_text: bool) -> Iterator[str]:
        if self._experiment.stand_ins is not None:
            yield "no sample fits the code around it, and it differs on values that may never occur"
        if is_in_text and self._experiment.limits.may_be_0_11:
            yield from (limit for block in sorted(probe.blocks) for limit in self._experiment.limits.in_0_11(block))
        for address in probe.inputs.intersection(trial.samples.retyped_outputs(trial.sample)):
            if (constant(self._pair.old.argument(address, "source")) or "").startswith("."):
                yield f"it differs only if an output of {'.'.join(address)} is a number or a bool"

    def _is_private(self, probe: Probe, trial: Trial, cause: Formula | None) -> bool:
        """A provider's error may be about any of the samples."""
        trials = self._experiment.trials[probe] if cause and cause.role else [trial]
        return any(t.samples.private(t.sample) & probe.inputs for t in trials) or self._experiment.holds_secrets(probe)

    def _old_failure(self, probe: Probe) -> str:
        trial, cause = self._failures[probe]
        return self.quoted(trial.old.errors[cause], is_private=self._is_private(probe, trial, cause))

    def quoted(self, message: str, *, is_private: bool) -> str:
        """The engine quotes values in its details and in the provider's summaries, but not in its own."""
        for module in (self._pair.old, self._pair.new):
            message = message.replace(module.snapshot.tree.copy + "/", "")
        if is_private:
            message = ": ".join([re.split(r'\s*[:"]', message)[0], *_NAMES_ONLY.findall(message)[:1]])
        return f" ({masked(message.partition(_ADVICE)[0])[:_LONGEST_MESSAGE].rstrip('.')})"
