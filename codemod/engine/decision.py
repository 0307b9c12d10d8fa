"""What becomes of each block: its rule's fix, what the checks say to it, and how that is reported."""

from __future__ import annotations

import re
from collections.abc import Callable, Container
from typing import Literal

from codemod.engine.block_groups import BlockGroup
from codemod.engine.edits import Overlap
from codemod.engine.fix import Refusal, Remark
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.engine.target import Target
from codemod.hcl.nodes import Block, Source
from codemod.hcl.scan import MAX_NESTING, HclError
from codemod.results import Finding, Status, Use

PROBLEMS = (Refusal, HclError, OSError, Overlap, RecursionError)


def apply_objection(rewrite: Rewrite, check: Check, objection: Objection) -> None:
    """Records an objection as a note or an assumption, or raises it as a refusal."""
    cause = objection.cause or check.cause
    if objection.is_note:
        rewrite.fix.note(cause, objection.text)
    elif objection.can_assume:
        rewrite.fix.assume(cause, objection.text, if_stays=objection.if_stays)
    else:
        raise Refusal(cause, objection.text)


class Decision:
    """What becomes of one group of blocks."""

    def __init__(self, group: BlockGroup) -> None:
        self.group = group
        self.status: Status = "migrated"
        self.rule = ""
        self.rewrites: list[Rewrite] = []
        self.refusal: Refusal | None = None

    def refuse(self, problem: Exception) -> None:
        self.status, self.refusal = "manual", as_refusal(problem, self.group.targets[0])

    def settle(self, migrating: Container[Block] | None = None) -> None:
        """Leaves the blocks if an assumption is not accepted. `migrating` decides those about other blocks."""
        for _, _, fix in self.rewrites:
            for cause, text, other in list(fix.assumptions):
                if other and migrating is not None and other not in migrating:
                    fix.assume(cause, text)
        if self.status == "migrated" and _unaccepted(self.rewrites):
            self.status = "unsafe"

    def report(self, target: Target, stays_open: Callable[[str], bool]) -> tuple[Use, list[Finding]]:
        path, line, address = target.block.source.path, target.block.source.line(target.block.start), target.address
        level: Literal["note", "left"] = "note" if self.status == "migrated" else "left"
        findings = [
            Finding(cause, level, path, line, text, ".".join(address), is_assumption)
            for cause, text, is_assumption in self._remarks(target)
        ]
        still_open = (f for f in findings if level == "note" and (f.is_assumption or stays_open(f.cause)))
        is_replaced = self.status in ("migrated", "unsafe") and all(r.fix.has_replacement for r in self.rewrites)
        new = ".".join(self.group.replacement) if is_replaced else ""
        use = Use(target.module.path, path, line, ".".join(address), self.status, self.rule, new, tuple(still_open))
        return use, findings

    def _remarks(self, target: Target) -> list[tuple[str, str, bool]]:
        """The cause and message of each finding, and whether it is an assumption."""
        own = [rewrite for rewrite in self.rewrites if rewrite.context.target is target]
        if self.status == "manual" and self.refusal:
            return [(self.refusal.cause, str(self.refusal), False)]
        if self.status == "unsafe":
            unaccepted = _unaccepted(own) or _unaccepted(self.rewrites)
            return [(cause, f"safe only if {text}", True) for cause, text, _ in unaccepted]
        if self.status != "migrated":
            return []
        assumed = [(cause, f"assumed that {text}", True) for cause, text, _ in _assumptions(own)]
        return assumed + [(cause, text, False) for rewrite in own for cause, text, _ in rewrite.fix.notes]


def _assumptions(rewrites: list[Rewrite]) -> list[Remark]:
    return [remark for rewrite in rewrites for remark in rewrite.fix.assumptions if remark.if_stays is None]


def _unaccepted(rewrites: list[Rewrite]) -> list[Remark]:
    return [remark for remark in _assumptions(rewrites) if not rewrites[0].context.options.accepts(remark.cause)]


def cause_of_parse_error(error: HclError) -> str:
    """Tells code that is past a limit from a syntax error: it may be valid, so it needs other advice."""
    return "T002.too-complex" if re.search(r"the limit\b|too large", str(error)) else "T002.syntax-error"


def as_refusal(problem: Exception, target: Target | None) -> Refusal:
    def show(path: str) -> str:
        return target.module.show(path) if target else path

    if isinstance(problem, HclError):
        source = problem.source
        place = ""
        if isinstance(source, Source) and source.path:
            place = f"{show(source.path)}:{source.line(problem.position)}: "
        return Refusal(
            cause_of_parse_error(problem), f"code that may affect this block cannot be parsed: {place}{problem}"
        )
    if isinstance(problem, OSError):
        return Refusal("T002.unreadable-file", f"cannot read {show(str(problem.filename))}: {problem.strerror}")
    if isinstance(problem, RecursionError):
        return Refusal(
            "T002.too-complex", f"an expression is nested deeper than the limit of {MAX_NESTING}, or refers to itself"
        )
    if isinstance(problem, Overlap):
        return Refusal("T104.shared-file", f"modules that share a file need different code at {show(str(problem))}")
    assert isinstance(problem, Refusal)
    return problem
