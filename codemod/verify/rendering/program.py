"""Formulas as Terraform code. Each is one local: a list with its value, or its failure, for each distinct sample."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from codemod.archived import PROVIDER_NAME, TEMPLATE_CLOUDINIT, TEMPLATE_FILE
from codemod.verify.modules import is_override
from codemod.verify.rendering.excerpt import PART_ARGUMENTS, SLOT, Excerpt, Formula
from codemod.verify.rendering.translate import Omission

# The variable `blank` is unknown while the engine validates, which saves evaluating everything twice.
SHARED_CODE = 'variable "blank" {\ndefault = ""\n}\nvariable "unknown" {\ndefault = null\n}\n'
_AT = "codemod_at"
_PRIMITIVES = ("string", "number", "bool")
_PART = "".join(f"{name} = part.value.{name}\n" for name in PART_ARGUMENTS)
_GIVEN = "{0} = each.value.{0}\n".format
_PARTS = f'dynamic "part" {{\nfor_each = each.value.parts\ncontent {{\n{_PART}}}\n}}\n'
_ARGUMENTS = {
    TEMPLATE_FILE: _GIVEN("template") + _GIVEN("vars"),
    TEMPLATE_CLOUDINIT: _GIVEN("gzip") + _GIVEN("base64_encode") + _PARTS,
    "cloudinit_config": _GIVEN("gzip") + _GIVEN("base64_encode") + _GIVEN("boundary") + _PARTS,
}
RENDERING_TYPES = tuple(_ARGUMENTS)

Places = dict[Formula, int]  # where each formula's value for one sample is in its list


class Input(NamedTuple):
    code: str
    is_constant: bool = True  # so that it can be the default of a variable, which gives it the declared type


class Chunk(NamedTuple):
    """Some blocks, and what an error in them is about."""

    file: str
    code: str
    subject: tuple[Formula, int | None] | None  # None for all of the formula's samples


class Program:
    """One side's formulas, for which the engine fills in `values` and `errors`.

    `neighbours` are the folders whose files a relative path in a template may name. A program that `validates` is given
    to `terraform validate`, with its inputs unknown.
    """

    def __init__(
        self,
        excerpt: Excerpt,
        neighbours: tuple[str, ...] = (),
        *,
        validates: bool = False,
        omission: Omission | None = None,
    ) -> None:
        self._omission = omission
        self.excerpt, self.neighbours, self.validates = excerpt, neighbours, validates
        self.values: Mapping[str, list[Any]] = {}
        self.errors: dict[tuple[Formula, int | None], str] = {}
        self.failure = ""  # of the whole program
        self.explained: set[tuple[Formula, int]] = set()  # evaluated without try(), for the sake of the error
        self._samples: dict[Formula, dict[Any, int]] = {}
        self._numbers: dict[Formula, int] = {}
        self._rejected: dict[Formula, dict[str, str]] = {}  # why a provider failed, by the request's hash

    @property
    def providers(self) -> set[str]:
        roles = {formula.role for formula in self._samples if not self.validates}
        return {PROVIDER_NAME} | ({"cloudinit"} if "cloudinit_config" in roles else set())

    @property
    def size(self) -> int:
        return sum(map(len, self._samples.values()))

    def add(self, formulas: Iterable[Formula], inputs: Mapping[Any, Input]) -> Places:
        """Adds a sample of formulas that are in order. One whose reads repeat an earlier sample is evaluated once."""
        places: Places = {}
        for formula in formulas:
            key = inputs.get(formula.address) if formula.role == "input" else tuple(map(places.get, formula.reads))
            self._numbers.setdefault(formula, len(self._numbers))
            known = self._samples.setdefault(formula, {})
            places[formula] = known.setdefault(key, len(known))
        return places

    def result(self, formula: Formula, places: Places) -> list[Any]:
        """The value in a list, which is empty if it fails or is only known after apply."""
        found = self.values.get(f"f{self._numbers[formula]}")
        return (found and found[places[formula]]) or []

    def error(self, formula: Formula, place: int | None = None) -> str:
        known = [self.errors.get((formula, at)) for at in (place, None)] + [*self._rejected.get(formula, {}).values()]
        return formula.error or next(filter(None, known), self.failure)

    def take_error(self, subject: tuple[Formula, int | None], message: str, address: str) -> bool:
        """Records an error, so that the next run leaves its cause out. Gives whether it is a new one."""
        if request := re.search(r'\["(\w{40})"\]$', address):
            known = self._rejected.setdefault(subject[0], {})
            return request[1] not in known and bool(known.setdefault(request[1], message))
        return subject not in self.errors and bool(self.errors.setdefault(subject, message))

    def chunks(self, prefix: str) -> Iterator[Chunk]:
        """The program's code. Its names start with the prefix, which also names its one output."""
        names = {formula: f"{prefix}_{number}" for formula, number in self._numbers.items()}
        for formula, name in names.items():
            if self.validates:
                yield from self._validated(formula, names, prefix)
            elif formula.error or (formula, None) in self.errors:
                yield Chunk(f"{prefix}.tf", _local(name, str([[]] * len(self._samples[formula]))), None)
            elif formula.role == "input":
                yield from self._input(formula, name, prefix)
            else:
                yield from self._evaluated(formula, names, prefix)
        if not self.validates:
            values = "".join(f"f{number} = local.{names[formula]}\n" for formula, number in self._numbers.items())
            yield Chunk(f"{prefix}.tf", f'output "{prefix}" {{\nsensitive = true\nvalue = {{\n{values}}}\n}}\n', None)

    def _definitions(self, formula: Formula, slots: Mapping[str, str], prefix: str) -> Iterator[tuple[str, str]]:
        for file, pieces in formula.definitions:
            parts = self.excerpt.code(formula, pieces, self._omission).split(SLOT)
            parts[1::2] = map(slots.__getitem__, parts[1::2])
            yield f"{prefix}_{file}" if is_override(file) else f"{prefix}.tf", "".join(parts)

    def _validated(self, formula: Formula, names: Mapping[Formula, str], prefix: str) -> Iterator[Chunk]:
        slots = {str(index): f"local.{names[other]}" for other, index in formula.reads.items()}
        if formula.role or formula.error or (formula, None) in self.errors:
            unknown = "[var.unknown]" if formula.role == "instances" else "var.unknown"
            yield Chunk(f"{prefix}.tf", _local(names[formula], unknown), None)
        else:
            for file, code in self._definitions(formula, slots, prefix):
                yield Chunk(file, _local(names[formula], code), (formula, None))

    def _evaluated(self, formula: Formula, names: Mapping[Formula, str], prefix: str) -> Iterator[Chunk]:
        name, samples = names[formula], list(self._samples[formula])
        slots = {str(i): f"local.{names[other]}[{_AT}[{at}]][0]" for at, (other, i) in enumerate(formula.reads.items())}
        if formula.role in _ARGUMENTS:
            slots["data"] = f"data.{formula.role}.{name}"
            rejected = json.dumps(sorted(self._rejected.get(formula, ())))
            keyed = f"for r in flatten(local.{names[next(iter(formula.reads))]}) : sha1(jsonencode(r)) => r..."
            # In a local, as the engine evaluates a for_each again for each instance.
            requests = f"{{ for key, same in {{ {keyed} }} : key => same[0] if !contains({rejected}, key) }}"
            data = f'data "{formula.role}" "{name}" {{\nfor_each = local.{name}_in\n{_ARGUMENTS[formula.role]}}}\n'
            yield Chunk(f"{prefix}.tf", _local(f"{name}_in", requests) + data, (formula, None))
        for file, code in self._definitions(formula, slots, prefix):
            yield Chunk(file, _local(name, _for_samples(samples, f"try([{code}], [])")), (formula, None))
            for place in (place for other, place in self.explained if other is formula):
                if (formula, place) not in self.errors:
                    yield Chunk(file, _local(f"{name}_{place}", _for_samples([samples[place]], code)), (formula, place))

    def _input(self, formula: Formula, name: str, prefix: str) -> Iterator[Chunk]:
        node = self.excerpt.module.argument(formula.address, "type") if formula.address[0] == "var" else None
        declared, values = node.text.strip('"') if node else "any", []
        for given, place in self._samples[formula].items():
            if (formula, place) in self.errors:
                values.append("[]")
            elif declared in _PRIMITIVES:
                values.append(f"try([to{declared}({given.code})], [])")
            elif "(" in declared and given.is_constant:  # the lists and maps of 0.11 could hold anything
                code = f'variable "{name}_{place}" {{\ntype = {declared}\ndefault = {given.code}\n}}\n'
                yield Chunk(f"{prefix}.tf", code, (formula, place))
                values.append(f"[var.{name}_{place}]")
            else:
                values.append(f"try([{given.code}], [])")
        yield Chunk(f"{prefix}.tf", _local(name, "[\n" + ",\n".join(values) + "\n]"), (formula, None))


def _for_samples(samples: list[Any], code: str) -> str:
    return f'[for {_AT} in jsondecode("${{var.blank}}{json.dumps(samples)}") : {code}]'


def _local(name: str, code: str) -> str:
    return f"locals {{\n{name} = {code}\n}}\n"
