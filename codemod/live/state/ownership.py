"""Whether a state belongs to the code that reached it.

One setting in the environment or on the command line can send several root modules to one state. Each would take
the others' blocks for gone.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from codemod.live.stacks.backend_settings import identity
from codemod.live.stacks.code import StackCode
from codemod.live.stacks.connection import CANNOT_RUN
from codemod.live.stacks.finding import StackFinder
from codemod.live.stacks.stack import Root, StackSettings
from codemod.live.stacks.state_file import PulledState
from codemod.live.state.results import WorkspaceResult
from codemod.project.options import Options
from codemod.results import RunError


class Claim(NamedTuple):
    """How well one root module's code accounts for a state's managed resources and outputs."""

    root: Root
    identity: str  # of its location
    lineage: str
    known: int
    unknown: tuple[str, ...]  # the addresses that the code lacks

    @classmethod
    def of(cls, root: Root, code: StackCode, location: str, state: PulledState) -> Claim:
        recorded = [address for address in state.others if address[-3:-2] != ("data",)]
        unknown = sorted(".".join(address) for address in recorded if not code.may_declare(address))
        return cls(root, identity(location), state.lineage, len(recorded) - len(unknown), tuple(unknown))

    @property
    def doubt(self) -> str:
        """A few unknown addresses are deletions that are not applied yet. Most of them are not."""
        if len(self.unknown) <= self.known:
            return ""
        return (
            f"this code lacks {len(self.unknown):,} of its {self.known + len(self.unknown):,} resources and outputs, "
            f"such as {self.unknown[0]}. Check the backend's settings"
        )

    @property
    def unknown_resource(self) -> str:
        return next((address for address in self.unknown if not address.startswith("output.")), "")


def rivals(claims: Iterable[Claim]) -> dict[Claim, str]:
    """Of the root modules that reached one state, only one that fits it better than all others keeps it.

    Gives the other claims, each with the reason.
    """
    by_state: dict[tuple[str, str], list[Claim]] = {}
    for claim in claims:
        by_state.setdefault((claim.identity, claim.lineage), []).append(claim)
    lost = {}
    for sharing in by_state.values():
        misfits = {claim.root: len(claim.unknown) for claim in sharing}
        best, *others = sorted(misfits, key=misfits.__getitem__)
        for claim in sharing if others else ():
            if claim.root != best or misfits[best] == misfits[others[0]]:
                rival = others[0] if claim.root == best else best
                lost[claim] = f"{rival.name} reaches it too. Give each root module its own backend settings"
    return lost


class Neighbours:
    """The other root modules of a repository, by the state that the run's settings would send them to."""

    def __init__(self, given: StackSettings) -> None:
        self._given, self._lock = given._replace(names=()), threading.Lock()
        self._by_location: dict[tuple[str, str], dict[str, list[Root]]] = {}

    def with_block(self, root: Root, workspace: WorkspaceResult, address: str) -> Root | None:
        """One that reaches this state too, and may still have the block of an address."""
        with self._lock:
            if (key := (root.top, workspace.name)) not in self._by_location:
                self._by_location[key] = {}
                for location, other in self._locations(*key):
                    self._by_location[key].setdefault(identity(location), []).append(other)
        others = (other for other in self._by_location[key].get(identity(workspace.location), []) if other != root)
        return next((other for other in others if StackCode(other.path).reason_to_keep(address)), None)

    def _locations(self, top: str, workspace: str) -> Iterator[tuple[str, Root]]:
        finder = StackFinder()
        with suppress(RunError):
            for root in (root for root in finder.roots_below([top], Options()) if not root.is_unit):
                with suppress(RunError, *CANNOT_RUN):
                    for stack in finder.with_settings(root, self._given):
                        settings = finder.settings(stack).with_environment({**os.environ, **dict(stack.env)})
                        yield settings.location(root.path, workspace), root
