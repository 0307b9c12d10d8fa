"""Small Terraform programs, and how many of them share one configuration."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from codemod.report.sections import grouped

PREFIX = "\0"  # stands in a program for what makes its names unique


class Input(NamedTuple):
    """A value as code, converted to a type as an input variable is."""

    type: str
    value: str


class Program(NamedTuple):
    """Blocks with one output, named PREFIX. Each input is read as the variable PREFIX + its index."""

    code: str
    inputs: tuple[Input, ...]
    providers: frozenset[str]
    neighbours: tuple[str, ...] = ()  # what its templates are to find at ".", at "..", and so on


class Layout:
    """Programs with the same code share a file: each file costs time, and a syntax error spoils a whole one."""

    def __init__(self, programs: Sequence[Program]) -> None:
        self.files: dict[str, str] = {}
        self.outputs = {f"p{number}": program for number, program in enumerate(programs)}
        self._variables: dict[Input, str] = {}
        self._alike: dict[str, list[Program]] = {}
        self._users: dict[str, list[Program]] = {}
        for alike in grouped(self.outputs.items(), lambda item: item[1].code).values():
            name = f"{alike[0][0]}.tf"
            self.files[name] = "".join(self._code(*item) for item in alike)
            self._alike[name] = [program for _, program in alike]
        for given, name in self._variables.items():
            self.files[f"{name}.tf"] = f'variable "{name}" {{\ntype = {given.type}\ndefault = {given.value}\n}}\n'

    def at(self, file: str, line: int) -> list[Program]:
        """The programs that an error at this place concerns."""
        if alike := self._alike.get(file):
            return [alike[min((line - 1) // alike[0].code.count("\n"), len(alike) - 1)]]
        return self._users.get(file, [])

    def _code(self, prefix: str, program: Program) -> str:
        names = [self._variables.setdefault(given, f"v{len(self._variables)}") for given in program.inputs]
        for name in names:
            self._users.setdefault(f"{name}.tf", []).append(program)
        return re.sub(rf"{PREFIX}(\d*)", lambda found: names[int(found[1])] if found[1] else prefix, program.code)
