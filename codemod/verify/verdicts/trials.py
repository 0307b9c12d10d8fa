"""The trials of one module: each comparison on each sample, as the engine evaluates it."""

from __future__ import annotations

import os
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from typing import Any

from codemod.archived import TEMPLATE_DIR
from codemod.hcl.nodes import Address, Call
from codemod.project.confinement import is_confined
from codemod.project.files import is_within
from codemod.verify.guards import TAKES_A_PATH, may_read_files
from codemod.verify.matching.consumers import Consumers
from codemod.verify.modules import kind_of
from codemod.verify.rendering.excerpt import SOURCE, Excerpt, Formula, in_order, nodes_in
from codemod.verify.rendering.limits import Limits
from codemod.verify.rendering.program import Input, Program
from codemod.verify.rendering.scratch import File, FolderJob, Scratch
from codemod.verify.sampling.changed_calls import Applied, changed_calls, one_sided_calls
from codemod.verify.sampling.hints import Hints
from codemod.verify.sampling.real_values import real_values
from codemod.verify.sampling.samples import Sample, Samples
from codemod.verify.sampling.shapes import Shaper
from codemod.verify.sampling.templates import Templates
from codemod.verify.secrecy import holds_secret_text
from codemod.verify.verdicts.comparisons import Cluster, Comparison, clusters, find_comparisons

# Work is yielded and its results sent back, so that all modules can share each run of the engine.
Job = Program | FolderJob
Rendered = Mapping[FolderJob, dict[str, File] | str]
Steps = Generator[Sequence[Job], Rendered, None]


class Evaluation:
    """One side's formulas on one sample."""

    def __init__(self, program: Program, formulas: list[Formula], inputs: Mapping[Address, Input]) -> None:
        self.program, self.inputs, self.places = program, inputs, program.add(formulas, inputs)
        self.causes: dict[Formula, Formula] = {}  # of those that fail, or read one that does: the first to fail
        self.files: dict[Formula, list[dict[str, File]]] = {}  # of each instance of a template_dir
        self.errors: dict[Formula, str] = {}

    def find_causes(self) -> None:
        for formula in self.places:
            inherited = next(filter(None, map(self.causes.get, formula.reads)), None)
            if inherited or formula in self.errors or not self.program.result(formula, self.places):
                self.causes[formula] = inherited or formula

    def value(self, formula: Formula) -> Any:
        return next(iter(self.program.result(formula, self.places)), None)

    def instances(self, block: Formula) -> list[Any]:
        value = self.value(block)
        if value is None or not self.program.excerpt.module.repetition(block.address):
            return [value] if value else []
        return list(value.values() if isinstance(value, dict) else value)


class Trial:
    """One comparison on one sample. The comparisons of a cluster share their evaluations."""

    def __init__(self, comparison: Comparison, samples: Samples, sample: Sample, old: Evaluation, new: Evaluation):
        self.comparison, self.samples, self.sample, self.old, self.new = comparison, samples, sample, old, new

    @property
    def old_failure(self) -> Formula | None:
        """The formula that makes the old side fail."""
        return self.old.causes.get(self.comparison.old)

    @property
    def new_failure(self) -> Formula | None:
        return self.new.causes.get(self.comparison.new) if self.comparison.new else None


class Trials:
    """All trials of some blocks. A second attempt gives samples to `sampled_locals` and compares only what changed."""

    def __init__(
        self,
        consumers: Consumers,
        blocks: Collection[Address],
        scratch: Scratch,
        sampled_locals: set[Address] | None = None,
    ) -> None:
        self.pair = pair = consumers.pair
        self.scratch, self.sampled_locals, self.limits = scratch, sampled_locals, Limits(pair)
        self.old, self.new = (Program(Excerpt(pair, module, sampled_locals)) for module in (pair.old, pair.new))
        found = consumers.whole() if sampled_locals is None else consumers.narrow()
        comparisons = find_comparisons(consumers, self.old.excerpt, self.new.excerpt, found)
        self.comparisons = [comparison for comparison in comparisons if not comparison.blocks.isdisjoint(blocks)]
        self.of: dict[Comparison, list[Trial]] = {}
        self.unsupported: dict[Formula, str] = {}  # old formulas, with the limit that they meet
        self.template_sources: set[Address] = set()  # the inputs that supply a template
        self.conditions: dict[Address, list[Formula]] = {}  # of each variable's validation blocks
        self.one_sided: list[tuple[Program, Applied, list[Comparison]]] = []  # calls that the other side lacks
        self._reads_files: set[Address] = set()  # those whose templates do
        self._real = list(real_values(pair))
        for cluster in clusters(self.comparisons):
            self._add(cluster)

    def _add(self, cluster: Cluster) -> None:
        old, new = in_order(p.old for p in cluster.comparisons), in_order(p.new for p in cluster.comparisons if p.new)
        hints: dict[Address, Hints] = {formula.address: [] for formula in old + new if formula.role == "input"}
        for address in (address for address in hints if address[0] == "var" and address not in self.conditions):
            self.conditions[address] = self.old.excerpt.conditions(address)
        compared = set(old)  # without the conditions of validation blocks
        old = in_order([*old, *(rule for address in hints for rule in self.conditions.get(address, []))])
        templates, new_templates = Templates(self.old.excerpt, old, hints), Templates(self.new.excerpt, new, hints)
        self._note_changed_calls(cluster, compared, templates, new_templates)
        for program, found in ((self.old, templates), (self.new, new_templates)):
            reading = {address for address, calls in found.functions.items() if calls & TAKES_A_PATH}
            self._reads_files |= reading
            if reading and not is_confined():
                program.neighbours = program.excerpt.module.snapshot.tree.folders_from(program.excerpt.root)
        self.new.excerpt.template_reads |= self.old.excerpt.template_reads
        for formula in old:
            inherited = next(filter(None, map(self.unsupported.get, formula.reads)), None)
            if limit := inherited or next(self.limits.of(formula, templates), None):
                self.unsupported[formula] = limit
        self.template_sources.update(a for a in hints if any(hint.kind.startswith("template") for _, hint in hints[a]))
        samples = Samples(self.pair, hints, self._real, Shaper(self.scratch.file_with))
        distinct: dict[tuple[Input, ...], tuple[Sample, Evaluation, Evaluation]] = {}
        for sample in samples.all(
            invents_templates=self.sampled_locals is not None, has_bools=not self.limits.may_be_0_11
        ):
            before = samples.inputs(sample)
            after = before | {address: value.edited for address, value in sample.real.items() if value.edited}
            if (key := (*before.values(), *after.values())) not in distinct:
                distinct[key] = sample, Evaluation(self.old, old, before), Evaluation(self.new, new, after)
        for comparison in cluster.comparisons:
            self.of[comparison] = [Trial(comparison, samples, *evaluated) for evaluated in distinct.values()]

    def _note_changed_calls(self, cluster: Cluster, compared: set[Formula], old: Templates, new: Templates) -> None:
        before = [call for call in old.calls_apart_from(new) if call.formula in compared]
        changed = changed_calls(before, new.calls_apart_from(old))
        for side, calls in zip((old, new), changed, strict=True):
            for call in calls:
                side.usage.note_telling_values(call)
        for program, other, calls in zip((self.old, self.new), (new, old), one_sided_calls(*changed), strict=True):
            # The other side may make the same call in a template that was not found.
            known = (call for call in calls if other.are_all_read or not call.is_in_template)
            self.one_sided += ((program, call, cluster.comparisons) for call in known)

    def run(self, *others: Program) -> Steps:
        yield [self.old, self.new, *others]
        folders = [(t.old, p.old) for p in self.comparisons if _is_folder(p) for t in self.of[p]]
        jobs = [list(self._folder_jobs(evaluation, block)) for evaluation, block in folders]
        rendered = yield [job for found in jobs for job in found if isinstance(job, FolderJob)]
        for (evaluation, block), found in zip(folders, jobs, strict=True):
            made = [job if isinstance(job, str) else rendered[job] for job in found]
            evaluation.files[block] = [files for files in made if not isinstance(files, str)]
            evaluation.errors.update((block, error) for error in made if isinstance(error, str))
        for evaluation in {side for trials in self.of.values() for trial in trials for side in (trial.old, trial.new)}:
            evaluation.find_causes()

    def _folder_jobs(self, evaluation: Evaluation, block: Formula) -> Iterator[FolderJob | str]:
        """The job for each instance of a template_dir, or why it has none. No sample may lead out of the copy."""
        for instance in evaluation.instances(block):
            source = instance[SOURCE]
            if not (is_within(os.path.normpath(source), self.scratch.path) and os.path.isdir(source)):
                yield "its source_dir is no folder of the repository"
            elif is_confined() and may_read_files(source):
                yield "a template in its source_dir may read files"
            else:
                yield FolderJob(os.path.realpath(source), tuple((instance["vars"] or {}).items()), self.old.neighbours)

    def explain(self, failures: Sequence[tuple[Evaluation, Formula]]) -> Steps:
        """Finds out why these formulas failed, which try() did not tell."""
        programs = {side: Program(side.excerpt, side.neighbours) for side in (self.old, self.new)}
        asked = []
        for evaluation, formula in failures:
            if known := evaluation.errors.get(formula) or evaluation.program.error(formula, evaluation.places[formula]):
                evaluation.errors[formula] = known
            else:
                program = programs[evaluation.program]
                place = program.add(in_order([formula]), evaluation.inputs)[formula]
                program.explained.add((formula, place))
                asked.append((evaluation, formula, program, place))
        yield [program for program in programs.values() if program.explained]
        for evaluation, formula, program, place in asked:
            evaluation.errors[formula] = program.error(formula, place) or "a value is only known after apply"

    def holds_secrets(self, comparison: Comparison) -> bool:
        """Whether the code itself may bring a secret into a result, whatever the sample. In bulk, any code may."""
        outputs = (
            other.consumer.holder for other in self.comparisons if other.consumer and other.blocks & comparison.blocks
        )
        flags = (self.pair.old.argument(holder, "sensitive") for holder in outputs if holder[0] == "output")
        if is_confined() or any(flag and flag.text != "false" for flag in flags):
            return True
        for program, end in ((self.old, comparison.old), (self.new, comparison.new)):
            # In the new code, these two also stand for the block itself.
            reading = TAKES_A_PATH - ({"templatefile", "fileset"} if program is self.new else set())
            for formula in in_order([end] if end else []):
                nodes = nodes_in([formula])
                calls = (n for n in nodes if isinstance(n, Call) and n.text not in program.excerpt.template_reads)
                if formula.address in self._reads_files or any(c.name.removeprefix("core::") in reading for c in calls):
                    return True
                if any(map(holds_secret_text, formula.expressions)):
                    return True
        return False


def _is_folder(comparison: Comparison) -> bool:
    return comparison.consumer is None and kind_of(comparison.old.address) == TEMPLATE_DIR
