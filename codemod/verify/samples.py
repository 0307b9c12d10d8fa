"""Which values the outside references get together: the repository's own, and made-up ones that flip each switch."""

from __future__ import annotations

import os
import random
from collections.abc import Iterator, Mapping
from itertools import product
from math import prod
from typing import NamedTuple

from codemod.analysis.module import Module
from codemod.analysis.values import ANY, is_true, patterns
from codemod.hcl.nodes import Address, Call, Literal, Node
from codemod.hcl.template import constant, quote
from codemod.verify.change import Change
from codemod.verify.excerpt import bracketed
from codemod.verify.program import Input
from codemod.verify.secrecy import holds_secret_text, sounds_secret
from codemod.verify.shapes import Choice, Fill, Shape, Shaper
from codemod.verify.wants import Wants

_MOST_COMBINATIONS = 24
_MOST_CALLERS = 8
_MOST_SHOWN = 6
_LONGEST_SHOWN = 60


class Given(NamedTuple):
    """A value that the repository gives a variable."""

    code: str
    origin: str
    is_private: bool


class Sample(NamedTuple):
    """What is neither given nor chosen has its usual made-up value."""

    given: Mapping[Address, Given]
    choices: Mapping[Shape, Choice]


class Samples:
    def __init__(self, change: Change, wants: Mapping[Address, Wants], shaper: Shaper, *, is_0_11: bool) -> None:
        self._change, module = change, change.old.module
        declared = {address: module.argument(address, "type") if address[0] == "var" else None for address in wants}
        self._types = {address: _type_code(node) for address, node in declared.items()}
        self._shapes = {a: shaper.shape(".".join(a), wants[a], declared[a]) for a in wants}
        self._owners = {part: address for address, shape in self._shapes.items() for part in shape.walk()}
        self._open = [part for part in self._owners if part.is_open]
        self._fills = [Fill.NUMBER] if is_0_11 else [Fill.NUMBER, Fill.BOOL]
        self._variables = [address for address in wants if address[0] == "var"]

    def inputs(self, sample: Sample) -> dict[Address, Input]:
        return {
            address: Input(
                self._types[address],
                sample.given[address].code if address in sample.given else shape.code(sample.choices),
            )
            for address, shape in self._shapes.items()
        }

    def given(self) -> Iterator[Sample]:
        """The defaults, and over them each .tfvars file and each caller's arguments."""
        module = self._change.old.module
        defaults = self._given({a: module.argument(a, "default") for a in self._variables}, module, "its default")
        yield Sample(defaults, {})
        # With --base, only the working tree has the files that git does not track.
        files = [values for side in (module, self._change.new.module) for values in side.variable_files if values]
        loaded = dict(defaults)
        for values in files:
            name = os.path.basename(next(iter(values.values())).source.path)
            nodes = {a: values[a[1]].value for a in self._variables if a[1] in values}
            given = self._given(nodes, module, f"its value in {name}")
            if name.startswith("terraform.tfvars") or ".auto." in name:
                loaded |= given
            yield Sample(loaded | given, {})
        for caller, block, _ in module.callers[:_MOST_CALLERS]:
            passed = {a: caller.argument(block.address, a[1]) for a in self._variables}
            yield Sample(defaults | self._given(passed, caller, f"its value in {'.'.join(block.address)}"), {})

    def around(self, base: Sample) -> Iterator[Sample]:
        """The sample, then with other types, then with each switch flipped alone and together with others."""
        yield base
        for fill in self._fills:
            yield self._varied(base, dict.fromkeys(self._open, fill))
        # Where the type is unknown a number shows most, since the provider made a string of it.
        numbers = dict.fromkeys(self._open, Fill.NUMBER)
        switches = {part: [part.usual, *part.others] for part in self._owners if part.others}
        for part, choices in switches.items():
            for choice in choices if self._owners[part] in base.given or part in base.choices else part.others:
                yield from (self._varied(base, {**types, part: choice}) for types in ({}, numbers))
        if prod(map(len, switches.values())) <= _MOST_COMBINATIONS:
            combinations = list(product(*switches.values()))
        else:
            seeded = random.Random(0)
            combinations = [tuple(map(seeded.choice, switches.values())) for _ in range(_MOST_COMBINATIONS)]
        for combination in combinations:
            yield self._varied(base, numbers | dict(zip(switches, combination, strict=True)))

    def each_type_alone(self, base: Sample) -> Iterator[Sample]:
        """For when the old block rejects a type in one place, which hides all the others."""
        return (self._varied(base, {part: fill}) for part in self._open for fill in self._fills)

    def mixed_types(self, base: Sample) -> list[Sample]:
        return [self._varied(base, dict.fromkeys(self._open, fill)) for fill in self._fills]

    def _varied(self, base: Sample, choices: Mapping[Shape, Choice]) -> Sample:
        """A given value makes way for a choice in it, but not for a mere change of type."""
        chosen = {self._owners[part] for part, choice in choices.items() if choice not in self._fills}
        return Sample({a: given for a, given in base.given.items() if a not in chosen}, {**base.choices, **choices})

    def _given(self, nodes: Mapping[Address, Node | None], scope: Module, origin: str) -> dict[Address, Given]:
        found = {}
        for address, node in nodes.items():
            if node and (code := self._constant_code(node, scope)):
                is_switch = isinstance(node, Literal) and node.kind != "number"
                is_public = origin == "its default" and not holds_secret_text(node)
                found[address] = Given(code, origin, self._is_secret(address) or not (is_switch or is_public))
        return found

    def _constant_code(self, node: Node, scope: Module) -> str | None:
        if not node.references and not any(isinstance(part, Call) for part in node.walk()):
            return bracketed(node.text)
        text = next((text for text in patterns(node, scope) if ANY not in text), None)
        tree = self._change.old.tree
        return text and quote(text.replace(tree.copy, tree.top))

    def _is_secret(self, address: Address) -> bool:
        marks = (self._change.old.module.argument(address, name) for name in ("sensitive", "ephemeral"))
        return sounds_secret(address[-1]) or (address[0] == "var" and any(map(is_true, marks)))

    def _private(self, sample: Sample) -> set[Address]:
        """A text that code compares a secret with may be that secret."""
        compared = (self._owners[part] for part, choice in sample.choices.items() if isinstance(choice, str) and choice)
        return {a for a, given in sample.given.items() if given.is_private} | set(filter(self._is_secret, compared))

    def is_private(self, sample: Sample) -> bool:
        return bool(self._private(sample))

    def describe(self, sample: Sample) -> str:
        """What sets the sample apart comes first."""
        private, inputs = self._private(sample), self.inputs(sample)
        switches = [self._owners[part] for part, choice in sample.choices.items() if not isinstance(choice, Fill)]
        shown = []
        for address in dict.fromkeys(
            [*switches, *sample.given, *map(self._owners.__getitem__, sample.choices), *inputs]
        ):
            given, code = sample.given.get(address), inputs[address].value
            code = " ".join((code[1:-1] if given else code).split())
            if given and (address in private or len(code) > _LONGEST_SHOWN):
                code = f"({given.origin})"
            elif address in private:
                code = "(not shown)"
            shown.append(f"{'.'.join(address)} = {code[:_LONGEST_SHOWN]}{'...' * (len(code) > _LONGEST_SHOWN)}")
        more = [f"and {len(shown) - _MOST_SHOWN} more"] if len(shown) > _MOST_SHOWN else []
        return ", ".join(shown[:_MOST_SHOWN] + more)


def _type_code(declared: Node | None) -> str:
    """0.11 put types in quotes, and its lists and maps could hold anything."""
    name = declared and (constant(declared) or declared.text)
    if declared is None or name in ("list", "map"):
        return "any"
    return name or "any"
