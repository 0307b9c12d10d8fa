"""Made-up values for an outside reference: its shape, and the choices for each scalar in it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from typing import Any

from codemod.hcl.nodes import Call, Node, Object, Tuple
from codemod.hcl.template import quote
from codemod.verify.wants import BOOL, COUNT, IN_TEMPLATE, KEY, NUMBER, SCALAR, SIZE, Part, Want, Wants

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
    NO_ELEMENTS = "no elements"


Choice = Any  # a Fill or a scalar


class Shape:
    """A value or a part of one. It is `usual` unless a sample chooses one of `others`.

    An open shape is a scalar of unknown type, for which each type is tried.
    """

    def __init__(self, name: str, number: int) -> None:
        self.name, self.number = name, number
        self.usual: Choice = Fill.ELEMENTS
        self.others: list[Choice] = []
        self.is_open = False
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
        if choice is not Fill.ELEMENTS:
            return _scalar_code(self._filled(choice, place))
        elements = [self.element.code(choices, (*place, index)) for index in range(self.length) if self.element]
        fields = {name: field.code(choices, place) for name, field in self.fields.items()}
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
    """`make_file` saves a template and gives its path. `trusts`: no text from outside holds template syntax."""

    def __init__(self, make_file: Callable[[str], str], *, trusts: bool) -> None:
        self._make_file, self._trusts, self._count = make_file, trusts, 0

    def shape(self, name: str, wants: Wants, declared: Node | None) -> Shape:
        while isinstance(declared, Call) and declared.name == "optional" and declared.children:
            declared = declared.children[0]
        kind = declared.name if isinstance(declared, Call) else declared.text.strip('"') if declared else None
        inner = declared.children[0] if isinstance(declared, Call) and declared.children else None
        own = list(dict.fromkeys((want, type(want.value)) for path, want in wants if not path))
        asked, deeper = [want for want, _ in own], [(path, want) for path, want in wants if path]
        self._count += 1
        shape = Shape(name, self._count)
        if isinstance(inner, Object | Tuple):
            shape.is_list = isinstance(inner, Tuple)
            types = (
                {i.name or "": i.value for i in inner.items}
                if isinstance(inner, Object)
                else dict(enumerate(inner.children))
            )
            shape.fields = {str(k): self.shape(f"{name}.{k}", _under(deeper, k), part) for k, part in types.items()}
        elif kind in ("list", "set", "map") or (kind not in _PRIMITIVES and (deeper or _is_only_sized(asked))):
            self._fill_collection(shape, deeper, kind, inner)
            shape.others += [Fill.NO_ELEMENTS] * (SIZE in asked)
        else:
            self._fill_scalar(shape, asked, kind if kind in _PRIMITIVES else None)
            return shape
        shape.others += [None] * (Want("equals", None) in asked)
        return shape

    def _fill_collection(self, shape: Shape, wants: Wants, kind: str | None, element_type: Node | None) -> None:
        heads = list(dict.fromkeys(path[0] for path, _ in wants))
        names = [head for head in heads if isinstance(head, str)]
        is_indexed = Part.OF_LIST in heads or any(isinstance(head, int) for head in heads)
        is_map = Part.OF_MAP in heads or Part.OF_VARS in heads
        if kind in ("list", "set") or (kind != "map" and not names and (is_indexed or not is_map)):
            shape.is_list, names = True, []
        elif is_indexed and kind != "map":  # a splat takes a single object for a list of one
            wants = [(path if isinstance(path[0], str) else path[1:], want) for path, want in wants]
            names = list(dict.fromkeys(path[0] for path, _ in wants if path and isinstance(path[0], str)))
            wants, heads = [(path, want) for path, want in wants if path and path[0] in names], [*names]
        # The elements of a typed map must be alike.
        alike = [(path[1:], want) for path, want in wants if path[1:]] if kind == "map" else []
        shape.fields = {k: self.shape(f"{shape.name}.{k}", _under(wants, k) + alike, element_type) for k in names}
        if shape.is_list or (Part.OF_VARS not in heads and (len(names) < len(heads) or not names)):
            of_elements = [(path[1:], want) for path, want in wants if path[0] not in names]
            shape.element = self.shape(f"{shape.name}[*]", of_elements + alike, element_type)
            shape.length = max([_LENGTH, *(head + 1 for head in heads if isinstance(head, int))])

    def _fill_scalar(self, shape: Shape, wants: list[Want], kind: str | None) -> None:
        kind = kind or next((str(want.value) for want in wants if want.kind == "is"), None)
        compared = [value for want in wants if want.kind == "equals" for value in _spellings(want.value)]
        compared += [_spellings(want.value)[0] for want in wants if want.kind == "spells" and want.value is not None]
        if kind == "bool" or (BOOL in wants and kind != "number"):
            choices: list[Choice] = [True, False, "true"]
        elif COUNT in wants:
            choices = [_LENGTH, 0, 1, "2"]
        elif examples := self._examples(wants):
            choices = examples
        elif KEY in wants:
            choices = [Fill.POSITION]
        elif kind == "number" or NUMBER in wants:
            choices = [Fill.NUMBER, *["3"] * (kind is None)]
        else:
            choices = [Fill.TEXT, *[""] * (SIZE in wants)]
            choices += ["text with $${an escape}"] * (IN_TEMPLATE in wants and not self._trusts)
            shape.is_open = kind is None
        fitting = (found for choice in choices + compared for found in _as_type(choice, kind))
        shape.usual, *shape.others = [c for c, _ in dict.fromkeys((c, type(c)) for c in fitting)] or [Fill.NUMBER]

    def _examples(self, wants: list[Want]) -> list[Choice]:
        found: list[Choice] = sorted((want.value for want in wants if want.kind == "like"), key=lambda v: v == "{}")
        for kind, value in wants:
            if kind == "template" and not self._trusts:
                found.append(value)
            elif kind == "template file":
                found.append(self._make_file(str(value)))
            elif kind == "template folder":
                found.append(self._make_file(str(value)).removesuffix("sample")[:-1])
            elif kind == "joined":
                found += [str(value).join(["first", "second", "third", "fourth", "fifth", "sixth"])]
        return found


def _is_only_sized(wants: list[Want]) -> bool:
    return SIZE in wants and SCALAR not in wants and not any(isinstance(want.value, str) for want in wants)


def _under(wants: Wants, key: str | int) -> Wants:
    return [(path[1:], want) for path, want in wants if path[0] == key or isinstance(path[0], Part)]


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
