"""What becomes of each block: its rule's fix, what the checks say to it, and how that is reported."""

from __future__ import annotations

from collections.abc import Container
from typing import Literal

from codemod.engine.edits import Overlap
from codemod.engine.fix import Refusal, Remark
from codemod.engine.kinds import Objection, Rewrite
from codemod.engine.target import Target
from codemod.engine.units import Unit
from codemod.hcl.nodes import Block, Source
from codemod.hcl.scan import MAX_NESTING, HclError
from codemod.results import Finding, Status, Use

PROBLEMS = (Refusal, HclError, OSError, Overlap, RecursionError)
_ASSUMED = "assumed that "


def apply_objection(rewrite: Rewrite, code: str, objection: Objection) -> None:
    if objection.is_note:
        rewrite.fix.note(code, objection.text)
    elif objection.can_assume:
        rewrite.fix.assume(code, objection.text, if_stays=objection.if_stays)
    else:
        raise Refusal(code, objection.text)


class Decision:
    """What becomes of one unit."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.status: Status = "migrated"
        self.rule = ""
        self.rewrites: list[Rewrite] = []
        self.refusal: Refusal | None = None

    def refuse(self, problem: Exception) -> None:
        self.status, self.refusal = "manual", as_refusal(problem, self.unit.targets[0])

    def settle(self, migrating: Container[Block] | None = None) -> None:
        """Leaves the unit if an assumption waits for the user's word. `migrating` decides those about other blocks."""
        for _, _, fix in self.rewrites:
            for code, text, other in list(fix.assumptions):
                if other and migrating is not None and other not in migrating:
                    fix.assume(code, text)
        if self.status == "migrated" and _unaccepted(self.rewrites):
            self.status = "unsafe"

    def report(self, target: Target, open_codes: Container[str]) -> tuple[Use, list[Finding]]:
        path, line, address = target.block.source.path, target.block.source.line(target.block.start), target.address
        level: Literal["note", "left"] = "note" if self.status == "migrated" else "left"
        findings = [Finding(code, level, path, line, text, ".".join(address)) for code, text in self._remarks(target)]
        still_open = (
            f for f in findings if level == "note" and (f.code in open_codes or f.message.startswith(_ASSUMED))
        )
        is_replaced = self.status in ("migrated", "unsafe") and all(r.fix.has_replacement for r in self.rewrites)
        new = ".".join(self.unit.replacement) if is_replaced else ""
        use = Use(target.module.path, path, line, ".".join(address), self.status, self.rule, new, tuple(still_open))
        return use, findings

    def _remarks(self, target: Target) -> list[tuple[str, str]]:
        own = [rewrite for rewrite in self.rewrites if rewrite.context.target is target]
        if self.status == "manual" and self.refusal:
            return [(self.refusal.code, str(self.refusal))]
        if self.status == "unsafe":
            return [(code, f"exact only if {text}") for code, text, _ in _unaccepted(own) or _unaccepted(self.rewrites)]
        if self.status != "migrated":
            return []
        assumed = [(code, _ASSUMED + text) for code, text, _ in _assumptions(own)]
        return assumed + [(code, text) for rewrite in own for code, text, _ in rewrite.fix.notes]


def _assumptions(rewrites: list[Rewrite]) -> list[Remark]:
    return [remark for rewrite in rewrites for remark in rewrite.fix.assumptions if remark.if_stays is None]


def _unaccepted(rewrites: list[Rewrite]) -> list[Remark]:
    return [remark for remark in _assumptions(rewrites) if not rewrites[0].context.options.accepts(remark.code)]


def as_refusal(problem: Exception, target: Target | None) -> Refusal:
    def show(path: str) -> str:
        return target.module.show(path) if target else path

    if isinstance(problem, HclError):
        source = problem.source
        place = ""
        if isinstance(source, Source) and source.path:
            place = f"{show(source.path)}:{source.line(problem.position)}: "
        return Refusal("T002", f"code that may bear on it cannot be read: {place}{problem}")
    if isinstance(problem, OSError):
        return Refusal("T002", f"cannot read {show(str(problem.filename))}: {problem.strerror}")
    if isinstance(problem, RecursionError):
        return Refusal("T002", f"an expression is nested deeper than the limit of {MAX_NESTING}, or refers to itself")
    if isinstance(problem, Overlap):
        return Refusal("T104", f"modules that share a file need different code at {show(str(problem))}")
    assert isinstance(problem, Refusal)
    return problem
