"""Which values the inputs get together: the repository's own, and invented ones that flip each switch."""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from codemod.hcl.nodes import Address
from codemod.verify.matching.declared_types import Type, type_of_block, type_of_variable
from codemod.verify.modules import ModuleCopy, is_set
from codemod.verify.pairs import ModulePair
from codemod.verify.rendering.program import Input
from codemod.verify.sampling.hints import Hint, Hints, Part
from codemod.verify.sampling.real_values import RealValue
from codemod.verify.sampling.shapes import Choice, Fill, Shape, Shaper
from codemod.verify.secrecy import sounds_secret

_MOST_COMBINATIONS = 16
_MOST_FLIPS = 32  # past this, each sample flips several switches
_MOST_SHOWN = 6
_LONGEST_SHOWN = 60
_EMPTY = ('("")', "(null)", "([])", "({})")


class Sample(NamedTuple):
    """One value for each input. What is neither real nor chosen has its usual invented value."""

    real: Mapping[Address, RealValue]
    choices: Mapping[Shape, Choice]


class Samples:
    """The samples of one cluster of blocks."""

    def __init__(
        self,
        pair: ModulePair,
        hints: Mapping[Address, Hints],
        real: Sequence[Mapping[Address, RealValue]],
        shaper: Shaper,
    ) -> None:
        self._pair = pair
        self._shapes = {address: self._shape(address, found, shaper) for address, found in hints.items()}
        self._owners = {part: address for address, shape in self._shapes.items() for part in shape.walk()}
        self._real = [{address: values[address] for address in hints if address in values} for values in real]

    def _module(self, address: Address) -> ModuleCopy:
        return self._pair.old if address in self._pair.old.definitions else self._pair.new

    def _shape(self, address: Address, hints: Hints, shaper: Shaper) -> Shape:
        module = self._module(address)
        if address[0] == "var":
            declared = type_of_variable(module.argument(address, "type"))
            nullable = module.argument(address, "nullable")
            hints = [found for found in hints if not nullable or is_set(nullable) or found != ((), Hint("equals"))]
        elif address in module.definitions or address[0] == "terraform":
            # Instances are told by the block, not by how it is read, which a migration may change.
            hints = [(path[1:] if self._picks_instance(address, path) else path, hint) for path, hint in hints]
            declared = type_of_block(address)
            if module.repetition(address):
                hints = [((Part.OF_LIST, *path), hint) for path, hint in hints]
                declared = Type("list", {None: declared})
        else:
            declared = Type()
        return shaper.shape(".".join(address), hints, declared)

    def _picks_instance(self, address: Address, path: Sequence[object]) -> bool:
        is_keyed = self._module(address).repetition(address) == "for_each"
        return address[0] != "local" and bool(path) and (is_keyed or not isinstance(path[0], str))

    def all(self, *, invents_templates: bool, has_bools: bool) -> Iterator[Sample]:
        yield from (Sample(values, {}) for values in self._real)
        known = {a: v for values in reversed(self._real) for a, v in values.items() if v.input.code not in _EMPTY}
        templates = {self._owners[part] for part in self._owners if part.is_template}
        kept = {a: value for a, value in known.items() if a in templates and not invents_templates}
        switches = {
            part: [part.usual, *part.others] for part, a in self._owners.items() if part.others and a not in kept
        }
        # Real values suit the code best, but their switches may be off.
        steady = {a: value for a, value in known.items() if a in kept or not self._shapes[a].others}
        bases = [Sample(kept if invents_templates else steady, {})]
        open_parts = [part for part in self._owners if part.is_open]
        fills = [Fill.NUMBER, Fill.BOOL] if has_bools else [Fill.NUMBER]
        # A module's outputs get other types apart, as the code may rightly know better.
        for parts in ([part for part in open_parts if self._owners[part][0] != "module"], open_parts):
            bases += [Sample(kept, dict.fromkeys(parts, fill)) for fill in fills]
        yield from [bases[0], Sample(kept, {}), *bases[1:]]
        # Where the type is unknown a number shows most, since the provider made a string of it.
        steadily, with_numbers = bases[:2]
        flips = [(part, choice) for part, choices in switches.items() for choice in choices[1:]]
        for start in range(min(len(flips), _MOST_FLIPS)):
            yield self._varied(steadily, dict(flips[start::_MOST_FLIPS]))
            yield self._varied(with_numbers, dict(flips[start::_MOST_FLIPS]))
        if prod(map(len, switches.values())) <= _MOST_COMBINATIONS:
            combinations = list(product(*switches.values()))
        else:
            seeded = random.Random(0)
            combinations = [tuple(map(seeded.choice, switches.values())) for _ in range(_MOST_COMBINATIONS)]
        for combination in combinations:
            yield self._varied(with_numbers, dict(zip(switches, combination, strict=True)))

    def _varied(self, base: Sample, choices: Mapping[Shape, Choice]) -> Sample:
        chosen = {self._owners[part] for part in choices}
        changed = {part: choice for part, choice in choices.items() if choice is not part.usual}
        return Sample({a: value for a, value in base.real.items() if a not in chosen}, {**base.choices, **changed})

    def inputs(self, sample: Sample) -> dict[Address, Input]:
        return {
            address: sample.real[address].input if address in sample.real else Input(shape.code(sample.choices))
            for address, shape in self._shapes.items()
        }

    def retyped_outputs(self, sample: Sample) -> list[Address]:
        """The modules whose outputs are taken for numbers or bools."""
        retyped = (self._owners[part] for part, choice in sample.choices.items() if choice in (Fill.NUMBER, Fill.BOOL))
        return [address for address in retyped if address[0] == "module"]

    def private(self, sample: Sample) -> set[Address]:
        """The inputs whose values must not be shown. A text that code compares a secret with may be that secret."""
        compared = (self._owners[part] for part, choice in sample.choices.items() if isinstance(choice, str) and choice)
        secret = set(filter(self._is_secret, [*compared, *sample.real]))
        return secret | {address for address, value in sample.real.items() if value.is_private}

    def _is_secret(self, address: Address) -> bool:
        flags = (self._module(address).argument(address, name) for name in ("sensitive", "ephemeral"))
        return sounds_secret(address[-1]) or (address[0] == "var" and any(map(is_set, flags)))

    def describe(self, sample: Sample, among: set[Address]) -> str:
        """The sample's values as a report shows them, with those that set it apart first."""
        private, inputs = self.private(sample), self.inputs(sample)
        switches = [
            self._owners[part] for part, choice in sample.choices.items() if choice not in (Fill.NUMBER, Fill.BOOL)
        ]
        shown = []
        for address in dict.fromkeys(
            [*switches, *sample.real, *map(self._owners.__getitem__, sample.choices), *inputs]
        ):
            real, code = sample.real.get(address), inputs[address].code
            code = " ".join((code[1:-1] if real else code).split())
            if real and (address in private or len(code) > _LONGEST_SHOWN):
                code = f"({real.origin})"
            elif address in private:
                code = "(not shown)"
            if address in among:
                code = f"{code[:_LONGEST_SHOWN]}..." if len(code) > _LONGEST_SHOWN else code
                ending = " before it was edited" if real and real.edited else ""
                shown.append(f"{'.'.join(address)} = {code}{ending}")
        more = [f"and {len(shown) - _MOST_SHOWN} more"] if len(shown) > _MOST_SHOWN else []
        return ", ".join(shown[:_MOST_SHOWN] + more)
