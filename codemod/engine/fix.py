"""What a rule returns: the edits for one block, the versions that they need, and what they rest on."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeVar

from codemod.analysis.compatibility import versions
from codemod.analysis.compatibility.versions import Floors, Version
from codemod.analysis.module import Module
from codemod.engine.edits import Edit
from codemod.hcl.nodes import Block

Fact = TypeVar("Fact")


class Refusal(Exception):
    """Why a block stays as it is, where that only shows while its code is written."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.code = code


class Remark(NamedTuple):
    code: str
    text: str
    if_stays: Block | None = None  # it only applies if this other block is not migrated


class Fix:
    def __init__(self) -> None:
        self.edits: list[Edit] = []
        self.removed: list[Block] = []  # those of all fixes go in one step, since neighbours share blank lines
        self.has_replacement = True
        self.needs: dict[Version | Floors, str] = {}  # each version, and the feature that needs it
        self.assumptions: list[Remark] = []
        self.notes: list[Remark] = []
        self._facts: dict[type, list[Any]] = {}

    def require(self, floors: Version | Floors, feature: str) -> None:
        self.needs.setdefault(floors, feature)

    def floor(self, module: Module) -> Version:
        return max((versions.floor_for(module, floors)[1] for floors in self.needs), default=(0, 0, 0))

    def assume(self, code: str, assumption: str, *, if_stays: Block | None = None) -> None:
        """Goes on as if it held. The rewrite then needs --assume with this code."""
        if (remark := Remark(code, assumption, if_stays)) not in self.assumptions:
            self.assumptions.append(remark)

    def note(self, code: str, text: str) -> None:
        if (remark := Remark(code, text)) not in self.notes:
            self.notes.append(remark)

    def record(self, *facts: object) -> None:
        """Hands something that the rule found out to the checks and passes, which ask for it by its class."""
        for fact in facts:
            self._facts.setdefault(type(fact), []).append(fact)

    def recorded(self, kind: type[Fact]) -> list[Fact]:
        return list(self._facts.get(kind, ()))
