"""What `codemod status` finds for one stack."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from codemod.live.stacks.stack import Stack
from codemod.live.state.ownership import Claim
from codemod.project.files import relative

Kind = Literal["code", "module", "lock", "state"]
Unread = tuple[Kind, str]  # what could not be read, and why
Remedy = Literal["apply", "raise-pins", "vendor", "download", "delete", "by hand", "state"]


class Reason(NamedTuple):
    """One thing that makes `init` fetch the provider."""

    kind: Kind
    what: str  # a block's address, or the chain of calls to a remote module
    remedy: Remedy
    path: str = ""  # with `line`, the place in the repository
    line: int = 0
    module: str = ""  # the folder to migrate
    source: str = ""  # of a remote module, without credentials
    version: str = ""
    release: str = ""  # the lowest that is free of the provider
    detail: str = ""

    @property
    def place(self) -> str:
        return f"{relative(self.path or '.', '.')}:{self.line}"


class StackStatus(NamedTuple):
    """One workspace of a stack."""

    stack: Stack
    workspace: str
    reasons: Sequence[Reason]
    unread: Sequence[Unread]
    location: str = ""  # of its state
    has_state: bool = False
    may_have_written: str = ""
    claim: Claim | None = None  # how well the code fits the state

    @property
    def name(self) -> str:
        return self.stack.title(self.workspace)

    def of_kind(self, kind: Kind) -> list[Reason]:
        return [reason for reason in self.reasons if reason.kind == kind]

    def lacks(self, kind: Kind) -> bool:
        return any(unread == kind for unread, _ in self.unread)

    @property
    def verdict(self) -> str:
        if self.reasons:
            return "needs the provider"
        if self.unread:
            return "not fully read"
        return "clean" if self.has_state else "no state"

    @property
    def exit_code(self) -> int:
        return 2 if self.unread else int(self.verdict != "clean")
