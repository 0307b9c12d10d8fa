"""Made-up values for an input: its shape, and the choices for each scalar in it."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from typing import Any

from codemod.hcl.template import quote
from codemod.verify.matching.declared_types import Type
from codemod.verify.sampling.hints import (
    BOOL,
    COUNT,
    KEY,
    NUMBER,
    ONE_ELEMENT,
    OPTIONAL,
    SCALAR,
    SIZE,
    Hint,
    Hints,
    Part,
)

_LENGTH = 3
_NUMERAL = re.compile(r"0|-?[1-9][0-9]{0,17}")
_PRIMITIVES = ("string", "number", "bool")


class Fill(Enum):
    """Values that differ from slot to slot and from element to element, so that a mix-up shows."""

    TEXT = "text"
    NUMBER = "number"
    BOOL = "bool"
    POSITION = "position"
    ELEMENTS = "elements"
    ONE_ELEMENT = "one element"
    NO_ELEMENTS = "no elements"
    ABSENT = "absent"


Choice = Any  # a Fill or a scalar


class Shape:
    """A value or a part of one. It is `usual` unless a sample chooses one of `others`.

    An open shape is a scalar of unknown type, for which each type is tried.
    """

    def __init__(self, name: str) -> None:
        self.name, self.number = name, zlib.crc32(name.encode(errors="replace")) % 1000
        self.usual: Choice = Fill.ELEMENTS
        self.others: list[Choice] = []
        self.is_open = self.is_template = False
        self.fields: dict[str, Shape] = {}
        self.element: Shape | None = None
        self.is_list, self.length = False, _LENGTH

    def walk(self) -> Iterator[Shape]:
        yield self
        for part in filter(None, [*self.fields.values(), self.element]):
            yield from part.walk()

    def code(self, choices: Mapping[Shape, Choice], place: tuple[int, ...] = ()) -> str:
        choice = choices.get(self, self.usual)
        if choice is Fill.NO_ELEMENTS:
            return "[]" if self.is_list else "{}"
        if choice is not Fill.ELEMENTS and choice is not Fill.ONE_ELEMENT:
            return _scalar_code(self._filled(choice, place))
        length = 1 if choice is Fill.ONE_ELEMENT else self.length
        elements = [self.element.code(choices, (*place, index)) for index in range(length) if self.element]
        present = {name: part for name, part in self.fields.items() if choices.get(part, part.usual) is not Fill.ABSENT}
        fields = {name: field.code(choices, place) for name, field in present.items()}
        if self.is_list:
            return f"[{', '.join(elements or fields.values())}]"
        # The keys are numbers, so that the same key picks an element of a list or of a map.
        entries = {str(index): element for index, element in enumerate(elements)} | fields
        return "{ " + ", ".join(f"{quote(name)} = {value}" for name, value in entries.items()) + " }"

    def _filled(self, choice: Choice, place: tuple[int, ...]) -> Choice:
        if choice is Fill.TEXT:
            marks = (str(99 - index) for index in place)  # out of order, so that sorting shows
            return "-".join([*re.findall(r"\w+", self.name)[-2:], "Sample", str(self.number), *marks])
        if choice is Fill.NUMBER:
            return 2 + self.number % 7 + sum(place)
        if choice is Fill.BOOL:
            return (self.number + sum(place)) % 2 == 0
        return str(place[-1] if place else 1) if choice is Fill.POSITION else choice


def _scalar_code(value: Choice) -> str:
    return quote(value) if isinstance(value, str) else "null" if value is None else str(value).lower()


class Shaper:
    """Makes a shape from hints and a declared type. `make_file` saves a template and gives its path."""

    def __init__(self, make_file: Callable[[str], str]) -> None:
        self._make_file = make_file

    def shape(self, name: str, hints: Hints, declared: Type) -> Shape:
        own = list(dict.fromkeys((hint, type(hint.value)) for path, hint in hints if not path))
        asked, deeper = [hint for hint, _ in own], [(path, hint) for path, hint in hints if path]
        shape, kind = Shape(name), declared.kind
        if kind in ("object", "tuple"):
            shape.is_list = kind == "tuple"
            shape.fields = {str(k): self.shape(f"{name}.{k}", _under(deeper, k), t) for k, t in declared.parts.items()}
        elif kind in ("list", "set", "map") or (kind not in _PRIMITIVES and (deeper or _is_only_sized(asked))):
            self._fill_collection(shape, deeper, declared)
            if SIZE in asked or kind == "map":
                shape.others.append(Fill.NO_ELEMENTS)
            if ONE_ELEMENT in asked:
                shape.others.append(Fill.ONE_ELEMENT)
        else:
            self._fill_scalar(shape, asked, kind if kind in _PRIMITIVES else None)
            return shape
        if Hint("equals", None) in asked:
            shape.others.append(None)
        return shape

    def _fill_collection(self, shape: Shape, hints: Hints, declared: Type) -> None:
        kind = declared.kind
        heads = list(dict.fromkeys(path[0] for path, _ in hints))
        names = [head for head in heads if isinstance(head, str)]
        is_indexed = Part.OF_LIST in heads or any(isinstance(head, int) for head in heads)
        is_map = Part.OF_MAP in heads or Part.OF_VARS in heads
        if kind in ("list", "set") or (kind != "map" and not names and (is_indexed or not is_map)):
            shape.is_list, names = True, []
        elif is_indexed and kind != "map":  # a splat takes a single object for a list of one
            hints = [(path if isinstance(path[0], str) else path[1:], hint) for path, hint in hints]
            names = list(dict.fromkeys(path[0] for path, _ in hints if path and isinstance(path[0], str)))
            hints, heads = [(path, hint) for path, hint in hints if path and path[0] in names], [*names]
        # The elements of a typed map must be alike.
        alike = [(path[1:], hint) for path, hint in hints if path[1:]] if kind == "map" else []
        for name in names:
            field = shape.fields[name] = self.shape(
                f"{shape.name}.{name}", _under(hints, name) + alike, declared.at(name)
            )
            if ((name,), OPTIONAL) in hints and name not in declared.parts:
                if field.is_template:  # without one from the caller, the module's own is used
                    field.usual = Fill.ABSENT
                else:
                    field.others.append(Fill.ABSENT)
        if shape.is_list or (Part.OF_VARS not in heads and (len(names) < len(heads) or not names)):
            of_elements = [(path[1:], hint) for path, hint in hints if path[0] not in names]
            shape.element = self.shape(f"{shape.name}[*]", of_elements + alike, declared.at(None))
            shape.length = max([_LENGTH, *(head + 1 for head in heads if isinstance(head, int))])

    def _fill_scalar(self, shape: Shape, hints: list[Hint], kind: str | None) -> None:
        shape.is_template = any(hint.kind.startswith("template") for hint in hints)
        compared = [value for hint in hints if hint.kind == "equals" for value in _spellings(hint.value)]
        if kind == "bool" or (BOOL in hints and kind != "number"):
            choices: list[Choice] = [True, False, "true"]
        elif COUNT in hints:
            choices = [_LENGTH, 0, 1, "2"]
        elif examples := self._examples(hints):
            choices = examples
        elif KEY in hints:
            choices = [Fill.POSITION]
        elif kind == "number" or NUMBER in hints:
            choices = [Fill.NUMBER, "3"] if kind is None else [Fill.NUMBER]
        else:
            choices = [Fill.TEXT, ""] if SIZE in hints else [Fill.TEXT]
            shape.is_open = kind is None
        fitting = (found for choice in choices + compared for found in _as_type(choice, kind))
        shape.usual, *shape.others = [c for c, _ in dict.fromkeys((c, type(c)) for c in fitting)] or [Fill.NUMBER]

    def _examples(self, hints: list[Hint]) -> list[Choice]:
        found: list[Choice] = sorted((hint.value for hint in hints if hint.kind == "like"), key=lambda v: v == "{}")
        for kind, value in hints:
            if kind == "template":
                found.append(value)
            elif kind == "template file":
                found.append(self._make_file(str(value)))
            elif kind == "template folder":
                found.append(self._make_file(str(value)).removesuffix("sample")[:-1])
            elif kind == "joined":
                found += [str(value).join(["5", "4", "13", "2", "11", "6"])]
        return found


def _is_only_sized(hints: list[Hint]) -> bool:
    return SIZE in hints and SCALAR not in hints and not any(isinstance(hint.value, str) for hint in hints)


def _under(hints: Hints, key: str | int) -> Hints:
    return [(path[1:], hint) for path, hint in hints if path[0] == key or isinstance(path[0], Part)]


def _spellings(value: Choice) -> list[Choice]:
    """A value that code compares with, and the values of other types that the provider took for the same. Text last."""
    if isinstance(value, bool) or value in ("true", "false"):
        return [value in (True, "true"), str(value).lower()]
    if isinstance(value, str):
        return [int(value), value] if _NUMERAL.fullmatch(value) else [value]
    return [None] if value is None else [value, str(value)]


def _as_type(choice: Choice, kind: str | None) -> list[Choice]:
    if kind is None or choice is None or (isinstance(choice, Fill) and (kind, choice) != ("string", Fill.NUMBER)):
        return [choice]
    if kind == "string":
        return [choice if isinstance(choice, str) else "3" if choice is Fill.NUMBER else _scalar_code(choice)]
    return [choice] if not isinstance(choice, str) and isinstance(choice, bool) == (kind == "bool") else []
