"""What becomes of each block, and which blocks can only migrate together."""

from __future__ import annotations

from codemod.engine.draft import Draft, Remark
from codemod.engine.edits import Edit, Overlap
from codemod.engine.target import Refusal, Target, Unit
from codemod.hcl.nodes import Source
from codemod.hcl.scan import MAX_NESTING, HclError
from codemod.results import Status
from codemod.transforms.checks import early_reads
from codemod.transforms.checks.upgrade import held_by_staying_blocks


class Outcome:
    """What becomes of one unit."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.status: Status = "migrated"
        self.drafts: list[Draft] = []
        self.refusal: Refusal | None = None

    def refuse(self, problem: Exception) -> None:
        self.status, self.refusal = "manual", as_refusal(problem, self.unit.targets[0])

    @property
    def unaccepted(self) -> list[Remark]:
        """The assumptions that wait for the user's word."""
        return [remark for draft in self.drafts for remark in unaccepted(draft)]

    def is_left_for(self, code: str) -> bool:
        assumed = (remark.code for draft in self.drafts for remark in draft.assumptions)
        return self.status != "migrated" and (code in assumed or bool(self.refusal and self.refusal.code == code))


def unaccepted(draft: Draft) -> list[Remark]:
    return [remark for remark in draft.assumptions if not draft.options.accepts(remark.code)]


def as_refusal(problem: Exception, target: Target | None) -> Refusal:
    def show(path: str) -> str:
        return target.module.show(path) if target else path

    if isinstance(problem, HclError):
        source = problem.source
        place = (
            f"{show(source.path)}:{source.line(problem.position)}: "
            if isinstance(source, Source) and source.path
            else ""
        )
        return Refusal("T002", f"code that may bear on it cannot be read: {place}{problem}")
    if isinstance(problem, OSError):
        return Refusal("T002", f"cannot read {show(str(problem.filename))}: {problem.strerror}")
    if isinstance(problem, RecursionError):
        return Refusal("T002", f"an expression is nested deeper than the limit of {MAX_NESTING}, or refers to itself")
    if isinstance(problem, Overlap):
        return Refusal("T104", f"modules that share a file need different code at {show(str(problem))}")
    assert isinstance(problem, Refusal)
    return problem


def keep_together(outcomes: list[Outcome]) -> list[Outcome]:
    """Those that migrate, less each that is only right together with a block that stays."""
    late = (outcome for outcome in outcomes if outcome.is_left_for("T401"))
    held = {block: ".".join(t.address) for o in late for t in o.unit.targets for block in early_reads.delaying(t)}
    while True:
        accepted = [outcome for outcome in outcomes if outcome.status == "migrated"]
        drafts = {(draft.module, draft.target.address): draft for outcome in accepted for draft in outcome.drafts}
        not_upgraded = held_by_staying_blocks([draft for outcome in accepted for draft in outcome.drafts])
        for outcome in accepted:
            for draft in outcome.drafts:
                if draft in not_upgraded:
                    outcome.refuse(not_upgraded[draft])
                for module, address, path in draft.together:
                    other = drafts.get((module, address))
                    if other is not draft and (other is None or _edits_of(other, path) != _edits_of(draft, path)):
                        reason = f"{draft.show(path)} needs an edit, but {'.'.join(address)} reads it too and stays"
                        outcome.refuse(Refusal("T302", reason))
                remarks = [
                    remark for module, address, remark in draft.unless_migrated if (module, address) not in drafts
                ]
                if reader := held.get(draft.target.block):
                    remarks.append(Remark("T406", f"{reader}, which stays, need not wait for it"))
                for remark in remarks:
                    draft.assume(*remark)
                if remarks and outcome.status == "migrated" and unaccepted(draft):
                    outcome.status = "unsafe"
        if all(outcome.status == "migrated" for outcome in accepted):
            return accepted


def _edits_of(draft: Draft, path: str) -> set[Edit]:
    return {edit for edit in draft.edits if edit.source.path == path}
