"""All the checks of one module, in order, and the verdicts that they come to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from graphlib import CycleError
from typing import Literal

from codemod.archived import TEMPLATE_DIR, TEMPLATE_TYPES
from codemod.hcl.nodes import Address
from codemod.hcl.scan import HclError
from codemod.programs.terraform import Terraform
from codemod.results import ONLY_NEW_FAILS, Verdict
from codemod.verify.matching import edits
from codemod.verify.matching.consumers import Consumers
from codemod.verify.matching.dependencies import added_dependencies, dependencies
from codemod.verify.modules import is_set, kind_of
from codemod.verify.pairs import ModulePair
from codemod.verify.rendering.excerpt import Formula, in_order
from codemod.verify.rendering.program import Program
from codemod.verify.rendering.scratch import Scratch
from codemod.verify.secrecy import masked
from codemod.verify.verdicts.comparisons import shared_locals
from codemod.verify.verdicts.conclusions import Conclusion, Conclusions
from codemod.verify.verdicts.trials import Job, Rendered, Steps, Trials
from codemod.verify.verdicts.unrendered import objections, of_added_dependency
from codemod.verify.verdicts.untested_calls import untested_calls


class ModuleCheck:
    """The verdicts of one module, once `steps` has run. In a planned migration, any other edit is a difference."""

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
                yield from self._check(scratch)
            unsettled = Conclusion("not checked", "its module is gone or cannot be read")
        except CycleError as cycle:
            names = " reads ".join(dict.fromkeys(".".join(formula.address) for formula in reversed(cycle.args[1])))
            nodes = [node for formula in cycle.args[1] for node in formula.expressions]
            if any(node.source in pair.old.files for node in nodes):
                unsettled = Conclusion("not checked", "the old code has a cycle")
            else:
                unsettled = Conclusion("different", f"{ONLY_NEW_FAILS} (in a cycle, {names})")
        except (HclError, RecursionError, ValueError) as problem:
            unsettled = Conclusion("not checked", f"code that it depends on cannot be read: {masked(str(problem))}")
        self.conclusions = dict.fromkeys(pair.migrated, unsettled) | self.conclusions
        for name in pair.claims.keys() - set(map(".".join, pair.migrated)):
            is_there = tuple(name.split(".", 1 + name.startswith("data."))) in pair.new.definitions
            where = pair.new.path, pair.claims[name].path, pair.claims[name].line, name
            why = "it is still there" if is_there else "its block was not found in this folder"
            self._others.append(Verdict(*where, "different" if is_there else "not checked", why))

    def _check(self, scratch: Scratch) -> Steps:
        pair = self.pair
        remote_calls = list(edits.changed_remote_calls(pair))
        self._others += (self._verdict_on(edit, "not checked") for edit in remote_calls)
        if not (pair.migrated or pair.is_planned):
            return
        consumers = Consumers(pair)
        self._note_other_edits(consumers)
        objected = self._judge_added_dependencies(consumers)
        for block in pair.migrated if remote_calls else []:
            read = {address[:2] for address in dependencies(pair.old, block)}
            for call in (edit.address for edit in remote_calls if edit.address in read):
                reason = f"it reads {'.'.join(call)}, whose source or version changed"
                objected[block].append(Conclusion("not checked", reason))
        if pair.migrated:
            self.conclusions = dict(self._without_rendering(scratch.engine))
            yield from self._render(consumers, scratch, objected)

    def _note_other_edits(self, consumers: Consumers) -> None:
        self._others += (self._verdict_on(edit, "different") for edit in edits.syntax_errors(self.pair))
        undefined = list(edits.undefined_references(consumers))
        self._others += (self._verdict_on(edit, "not checked") for edit in undefined)
        for edit in edits.other_edits(consumers):
            if not self.pair.is_planned or all(edit.address != other.address for other in undefined):
                self._note_edit(edit)

    def _note_edit(self, edit: edits.OtherEdit) -> None:
        if self.pair.is_planned:
            unexplained = edit._replace(text=f"{edit.text}, which the migration does not explain")
            self._others.append(self._verdict_on(unexplained, "different"))
        else:
            self.other_edits.append(self._verdict_on(edit, "different"))

    def _judge_added_dependencies(self, consumers: Consumers) -> defaultdict[Address, list[Conclusion]]:
        """An added depends_on counts against the migrated blocks that its holder read. Without any, it is an edit."""
        objected, migrated = defaultdict[Address, list[Conclusion]](list), set(self.pair.migrated)
        for added in added_dependencies(consumers):
            read = (address for old in added.old_holders for address in dependencies(self.pair.old, old))
            blocks = migrated.intersection(added.old_holders) or migrated.intersection(read)
            for block in blocks:
                objected[block].append(of_added_dependency(added))
            if not blocks:
                node = self.pair.new.arguments(added.holder, "depends_on")[-1]
                text = f"its depends_on gained {'.'.join(added.target)}"
                self._note_edit(edits.OtherEdit(node.source.path, node.source.line(node.start), added.holder, text))
        return objected

    def _verdict_on(self, edit: edits.OtherEdit, result: Literal["different", "not checked"]) -> Verdict:
        return Verdict(self.pair.new.path, edit.path, edit.line, ".".join(edit.address), result, edit.text)

    def _without_rendering(self, engine: Terraform) -> Iterator[tuple[Address, Conclusion]]:
        yield from ((r.address, Conclusion("not checked", r.text)) for r in edits.unparsed_consumers(self.pair))
        for removed in self.pair.new.blocks(("removed",)):
            address = tuple(gone.text.split(".")) if (gone := removed.get("from")) else ()
            stated = [node for lifecycle in removed.blocks("lifecycle") if (node := lifecycle.get("destroy"))]
            may_be_for_tofu = self.pair.is_planned or engine.is_tofu or removed.source.path.endswith(".tofu")
            destroys = is_set(stated[0]) if stated else not may_be_for_tofu  # OpenTofu forgets by default
            if destroys and address[:1] == (TEMPLATE_DIR,) and address in self.pair.migrated:
                yield address, Conclusion("different", "its removed block destroys it, which deletes the destination")
        for edit in edits.leftover_references(self.pair):
            yield edit.address, Conclusion("different", f"{ONLY_NEW_FAILS} ({edit.text})")

    def _render(self, consumers: Consumers, scratch: Scratch, objected: Mapping[Address, list[Conclusion]]) -> Steps:
        first = Trials(consumers, set(self.pair.migrated), scratch)
        formulas = in_order(comparison.old for comparison in first.comparisons)
        # Without a count or a for_each, the samples cover all that validation does.
        has_counts = self._may_be_off or any(formula.role == "instances" for formula in formulas)
        validation = _validation(first.new, [one.new for one in first.comparisons if one.new and has_counts])
        yield from first.run(validation)
        conclusions = Conclusions(first)
        found = yield from _conclude(first, conclusions, self.pair.migrated)
        if retried := {block for block in found if found[block].may_retry}:
            second = Trials(consumers, retried, scratch, shared_locals(consumers, formulas, first.template_sources))
            yield from second.run()
            compared = retried.intersection(block for one in second.comparisons for block in one.blocks)
            again = yield from _conclude(second, Conclusions(second), compared)
            found |= {block: conclusion for block, conclusion in again.items() if not conclusion.may_retry}
        for block in (block for block in found if found[block].result != "different"):
            stronger = (c for c in [*objections(self.pair, block), *objected[block]] if c.result != found[block].result)
            found[block] = min(stronger, default=found[block])  # "different" comes before "not checked"
        self.conclusions = found | self.conclusions
        if validation.errors:
            yield from self._judge_validation(first, validation, conclusions)

    def _judge_validation(self, trials: Trials, new: Program, conclusions: Conclusions) -> Steps:
        """Validation also covers blocks with count = 0, and knows a local's value where a block's was unknown."""
        old = _validation(trials.old, [comparison.old for comparison in trials.comparisons])
        yield [old]
        for comparison in trials.comparisons:
            failed = [error for f in in_order(filter(None, [comparison.new])) if (error := new.errors.get((f, None)))]
            was_invalid = any((formula, None) in old.errors or formula.error for formula in in_order([comparison.old]))
            could_plan = self._may_be_off or any(not t.old_failure for t in trials.of[comparison])
            if failed and not was_invalid and could_plan and "unknown function" not in failed[0]:
                cause = conclusions.quoted(failed[0], is_private=trials.holds_secrets(comparison))
                if all(self.conclusions[block].result != "different" for block in comparison.blocks):
                    detail = f"{ONLY_NEW_FAILS}, in validation{cause}"
                    self.conclusions[min(comparison.nearest)] = Conclusion("different", detail)


def _conclude(
    trials: Trials, conclusions: Conclusions, blocks: Collection[Address]
) -> Generator[Sequence[Job], Rendered, dict[Address, Conclusion]]:
    yield from conclusions.gather()
    found = {block: conclusions.of(block) for block in blocks}
    same = {block for block in blocks if found[block].result == "same"}
    untested = yield from untested_calls(trials, conclusions.agreed, same)
    return found | {block: Conclusion("not checked", reason) for block, reason in untested.items()}


def _validation(side: Program, ends: list[Formula]) -> Program:
    program = Program(side.excerpt, side.neighbours, validates=True)
    program.add(in_order(ends), {})
    return program
