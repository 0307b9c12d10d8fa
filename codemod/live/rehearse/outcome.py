"""What a rehearsal found in one workspace, and what follows from it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from codemod.live.plan.check import Judgement
from codemod.live.rehearse.proof import Proof
from codemod.live.stacks.stack import Root, Stack, StackSettings

_EXIT_CODES = {"proved": 0, "nothing to do": 0, "could not run": 2}


class Outcome(NamedTuple):
    stack: Stack
    workspace: str  # empty if the root module failed as a whole
    proofs: Sequence[Proof] = ()
    caused: Sequence[Judgement] = ()  # changes in the plan that the old code would not make
    due: Sequence[Judgement] = ()  # those that it would
    downloads: Sequence[str] = ()  # downloaded modules that use the provider
    error: str = ""
    has_state: bool = True
    is_written: bool = True  # the checkout is migrated
    without_old_code: str = ""  # why the old code could not be planned, where that was needed
    was_planned: bool = False
    location: str = ""  # of the state that was read

    @property
    def root(self) -> Root:
        return self.stack.root

    def blocks(self, result: str) -> int:
        return sum(proof.result == result for proof in self.proofs)

    @property
    def verdict(self) -> str:
        if self.error:
            return "could not run"
        if not self.has_state:
            return "nothing to do" if self.is_written else "no state"
        if self.blocks("different") or (self.caused and not self.without_old_code):
            return "different"
        if self.blocks("not checked") or self.caused:
            return "not proved"
        if self.blocks("left") or self.downloads:
            return "blocks left"
        return "proved" if self.was_planned else "nothing to do"

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES.get(self.verdict, 1)

    def next_command(self, given: StackSettings) -> str:
        if self.verdict == "nothing to do":
            return ""
        if self.verdict == "proved" and self.is_written:
            return given.next_command("state", self.stack, "--apply", "--all-workspaces")
        command = {"proved": "apply", "blocks left": "check"}.get(self.verdict, "rehearse")
        return given.next_command(command, self.stack)
