"""All the checks of one module, in order, and the verdicts that they come to."""

from __future__ import annotations

from collections.abc import Iterator
from graphlib import CycleError
from typing import Literal

from codemod.archived import TEMPLATE_DIR, TEMPLATE_TYPES
from codemod.hcl.nodes import Address
from codemod.hcl.scan import HclError
from codemod.programs.terraform import Terraform
from codemod.results import ONLY_NEW_FAILS, Verdict
from codemod.verify.matching import edits
from codemod.verify.matching.readers import ComparedReaders
from codemod.verify.modules import is_set, kind_of
from codemod.verify.pairs import ModulePair
from codemod.verify.rendering.excerpt import Formula, in_order
from codemod.verify.rendering.program import Program
from codemod.verify.rendering.scratch import Scratch
from codemod.verify.secrecy import masked
from codemod.verify.verdicts.evidence import Conclusion, Evidence
from codemod.verify.verdicts.experiment import Experiment, Steps
from codemod.verify.verdicts.probes import shared_locals
from codemod.verify.verdicts.surroundings import objections


class Examination:
    """`steps` fills in the rest. In a planned migration an edit to another block is a difference, and a verdict."""

    def __init__(self, pair: ModulePair) -> None:
        self.pair = pair
        self.conclusions: dict[Address, Conclusion] = {}
        self.other_edits: list[Verdict] = []
        self._others: list[Verdict] = []

    @property
    def verdicts(self) -> list[Verdict]:
        return [*map(self.verdict, self.conclusions), *self._others]

    @property
    def left(self) -> int:
        """How many of the provider's blocks are still there."""
        kept = self.pair.old.definitions.keys() & self.pair.new.definitions.keys()
        return sum(kind_of(address) in TEMPLATE_TYPES for address in kept)

    @property
    def _may_be_off(self) -> bool:
        return any(caller.repetition(call) for module in self.pair.old.lineage for caller, call in module.callers)

    def verdict(self, address: Address) -> Verdict:
        block, found = self.pair.old.blocks(address)[0], self.conclusions[address]
        place = block.source.path, block.source.line(block.start)
        return Verdict(self.pair.new.path, *place, ".".join(address), found.result, found.detail)

    def steps(self, scratch: Scratch) -> Steps:
        pair = self.pair
        try:
            if pair.new.files or pair.is_planned:
                yield from self._examine(scratch)
            unsettled = Conclusion("not checked", "its module is gone or cannot be read")
        except CycleError as cycle:
            names = " reads ".join(dict.fromkeys(".".join(formula.address) for formula in reversed(cycle.args[1])))
            nodes = [node for formula in cycle.args[1] for node in formula.expressions]
            if any(node.source in pair.old.files for node in nodes):
                unsettled = Conclusion("not checked", "the old code has a cycle")
            else:
                unsettled = Conclusion("different", f"{ONLY_NEW_FAILS} (in a cycle, {names})")
        except (HclError, RecursionError, ValueError) as problem:
            unsettled = Conclusion("not checked", f"code that bears on it cannot be read: {masked(str(problem))}")
        self.conclusions = dict.fromkeys(pair.migrated, unsettled) | self.conclusions
        for name in pair.claims.keys() - set(map(".".join, pair.migrated)):
            is_there = tuple(name.split(".", 1 + name.startswith("data."))) in pair.new.definitions
            where = pair.new.path, pair.claims[name].path, pair.claims[name].line, name
            why = "it is still there" if is_there else "its block was not found in this folder"
            self._others.append(Verdict(*where, "different" if is_there else "not checked", why))

    def _examine(self, scratch: Scratch) -> Steps:
        pair, readers = self.pair, ComparedReaders(self.pair)
        if not (pair.migrated or pair.is_planned):
            return
        self._others += (self._remark(remark, "different") for remark in edits.syntax_errors(pair))
        strangers = list(edits.strangers(readers))
        self._others += (self._remark(remark, "not checked") for remark in strangers)
        for remark in edits.other_edits(readers):
            if not pair.is_planned:
                self.other_edits.append(self._remark(remark, "different"))
            elif all(remark.address != other.address for other in strangers):
                unexplained = remark._replace(text=f"{remark.text}, which the migration does not explain")
                self._others.append(self._remark(unexplained, "different"))
        if pair.migrated:
            self.conclusions = dict(self._without_rendering(scratch.engine))
            yield from self._experiments(readers, scratch)

    def _remark(self, remark: edits.OtherEdit, result: Literal["different", "not checked"]) -> Verdict:
        return Verdict(self.pair.new.path, remark.path, remark.line, ".".join(remark.address), result, remark.text)

    def _without_rendering(self, engine: Terraform) -> Iterator[tuple[Address, Conclusion]]:
        yield from ((r.address, Conclusion("not checked", r.text)) for r in edits.unread_readers(self.pair))
        for removed in self.pair.new.blocks(("removed",)):
            address = tuple(gone.text.split(".")) if (gone := removed.get("from")) else ()
            stated = [node for lifecycle in removed.blocks("lifecycle") if (node := lifecycle.get("destroy"))]
            may_be_for_tofu = self.pair.is_planned or engine.is_tofu or removed.source.path.endswith(".tofu")
            destroys = is_set(stated[0]) if stated else not may_be_for_tofu  # OpenTofu forgets by default
            if destroys and address[:1] == (TEMPLATE_DIR,) and address in self.pair.migrated:
                yield address, Conclusion("different", "its removed block destroys it, which deletes the destination")
        for remark in edits.survivors(self.pair):
            yield remark.address, Conclusion("different", f"{ONLY_NEW_FAILS} ({remark.text})")

    def _experiments(self, readers: ComparedReaders, scratch: Scratch) -> Steps:
        blocks = set(self.pair.migrated)
        first = Experiment(readers, blocks, scratch)
        # Where nothing can be switched off, the samples cover all that validation does.
        has_counts = self._may_be_off or any(f.role == "instances" for f in in_order(p.old for p in first.probes))
        validation = _validation(first.new, [probe.new for probe in first.probes if probe.new and has_counts])
        yield from first.run(validation)
        yield from (evidence := Evidence(first)).gather()
        found = {block: evidence.conclusion(block) for block in blocks}
        if retried := {block for block in blocks if found[block].may_retry}:
            formulas = in_order(probe.old for probe in first.probes)
            second = Experiment(readers, retried, scratch, shared_locals(readers, formulas, first.template_sources))
            yield from second.run()
            yield from (more := Evidence(second)).gather()
            for block in retried.intersection(block for probe in second.probes for block in probe.blocks):
                found[block] = other if not (other := more.conclusion(block)).may_retry else found[block]
        for block in (block for block in blocks if found[block].result != "different"):
            stronger = (c for c in objections(self.pair, block) if c.result != found[block].result)
            found[block] = min(stronger, default=found[block])  # "different" comes before "not checked"
        self.conclusions = found | self.conclusions
        if validation.errors:
            yield from self._judge_validation(first, validation, evidence)

    def _judge_validation(self, experiment: Experiment, new: Program, evidence: Evidence) -> Steps:
        """Validation covers code that is switched off, and knows a local where it did not know a block."""
        old = _validation(experiment.old, [probe.old for probe in experiment.probes])
        yield [old]
        for probe in experiment.probes:
            failed = [error for f in in_order(filter(None, [probe.new])) if (error := new.errors.get((f, None)))]
            was_invalid = any((formula, None) in old.errors or formula.error for formula in in_order([probe.old]))
            could_plan = self._may_be_off or any(probe.old not in t.old.causes for t in experiment.trials[probe])
            if failed and not was_invalid and could_plan and "unknown function" not in failed[0]:
                cause = evidence.quoted(failed[0], is_private=experiment.holds_secrets(probe))
                if all(self.conclusions[block].result != "different" for block in probe.blocks):
                    detail = f"{ONLY_NEW_FAILS}, in validation{cause}"
                    self.conclusions[min(probe.nearest)] = Conclusion("different", detail)


def _validation(side: Program, ends: list[Formula]) -> Program:
    program = Program(side.excerpt, side.neighbours, validates=True)
    program.add(in_order(ends), {})
    return program
