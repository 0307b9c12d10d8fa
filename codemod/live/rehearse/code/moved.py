"""Follows an address in state, or in the old code, through the `moved` blocks of the new code."""

from __future__ import annotations

import re

from codemod.hcl.nodes import Address
from codemod.live.stacks.code import StackCode

_STEP = re.compile(r'([^\s.\[]+)\s*(?:\[\s*("(?:\\.|[^"\\])*"|\d+)\s*\])?')
_MOST_MOVES = 100  # a module that moves into a child of its own would never come to rest

_Steps = list[tuple[str, str]]  # each name, with its instance key or ""


class Moves:
    def __init__(self, code: StackCode) -> None:
        self._statements: dict[Address, list[tuple[_Steps, _Steps]]] = {}  # by the calls that lead to their module
        for module, calls in code.loaded:
            for block in module.blocks("moved"):
                if (old := block.get("from")) and (new := block.get("to")):
                    self._statements.setdefault(calls, []).append((_STEP.findall(old.text), _STEP.findall(new.text)))

    def instance(self, address: str) -> str:
        """Where an address with instance keys ends up."""
        steps = self._follow(_STEP.findall(address), has_keys=True)
        return ".".join(f"{name}[{key}]" if key else name for name, key in steps)

    def block(self, address: Address) -> Address:
        """Where an address without instance keys ends up."""
        return tuple(name for name, _ in self._follow([(name, "") for name in address], has_keys=False))

    def _follow(self, steps: _Steps, *, has_keys: bool) -> _Steps:
        for _ in range(_MOST_MOVES if self._statements else 0):
            moved = self._move_once(steps, has_keys=has_keys)
            if moved == steps:
                break
            steps = moved
        return steps

    def _move_once(self, steps: _Steps, *, has_keys: bool) -> _Steps:
        for depth in range(0, len(steps), 2):
            for old, new in self._statements.get(tuple(name for name, _ in steps[:depth]), []):
                if not has_keys:
                    old, new = [(name, "") for name, _ in old], [(name, "") for name, _ in new]
                end = depth + len(old)
                if steps[depth:end] == old != new:
                    return steps[:depth] + new + steps[end:]
                # Without a key on either side, every instance moves and keeps its key.
                if len(steps) >= end and not new[-1][1] and [*steps[depth : end - 1], (steps[end - 1][0], "")] == old:
                    return [*steps[:depth], *new[:-1], (new[-1][0], steps[end - 1][1]), *steps[end:]]
        return steps
