"""What a rehearsal found in one workspace, and the verdict that follows from it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from codemod.live.rehearse.changes import Cause, Judged
from codemod.live.rehearse.texts import Proof, Result
from codemod.live.rehearse.workspace_rehearsal import WRONG_INPUTS
from codemod.live.stacks.stack import Stack

_EXIT_CODES = {"proved": 0, "nothing to do": 0, "could not run": 2}


class Outcome(NamedTuple):
    stack: Stack
    workspace: str  # empty if the stack failed as a whole
    proofs: Sequence[Proof] = ()
    changes: Sequence[Judged] = ()
    downloads: Sequence[str] = ()  # remote modules that use the provider
    error: str = ""
    has_state: bool = True
    is_written: bool = True  # the checkout is migrated
    without_old_code: str = ""  # why the old code could not be read or planned, where that was needed
    was_planned: bool = False
    location: str = ""  # of the state that was read
    may_have_written: str = ""  # what reaching the backend may have created

    @property
    def title(self) -> str:
        return self.stack.title(self.workspace)

    def blocks(self, result: Result) -> int:
        return sum(proof.result == result for proof in self.proofs)

    def changes_that_are(self, *causes: Cause) -> list[Judged]:
        return [change for change in self.changes if change.cause in causes]

    @property
    def has_doubts(self) -> bool:
        open_changes = self.changes_that_are("caused", "wrong inputs", "not proved")
        return bool(self.blocks("different") or self.blocks("not checked") or open_changes)

    @property
    def may_lack_inputs(self) -> bool:
        return bool(self.changes_that_are("wrong inputs")) or any(one.detail == WRONG_INPUTS for one in self.proofs)

    @property
    def verdict(self) -> str:
        if self.error:
            return "could not run"
        if not self.has_state:
            return "no state"
        if self.blocks("different") or self.changes_that_are("caused"):
            return "different"
        if self.has_doubts:
            return "not proved"
        if self.blocks("left") or self.downloads:
            return "blocks left"
        return "proved" if self.was_planned else "nothing to do"

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES.get(self.verdict, 1)
