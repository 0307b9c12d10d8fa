"""The values that validation works with, and what Terraform's functions make of them."""

from __future__ import annotations

import json
from collections.abc import Callable
from enum import Enum
from typing import Any

from codemod.analysis.expressions.functions import KEEPS_EMPTY_TEXT, NEEDS_CONTENT, TAKES_NULL

Value = Any  # None, a bool, number, str, list or dict of values, or a Hidden
LARGEST = 1 << 16  # a longer text or list is not worked out


class Hidden(Enum):
    UNKNOWN = "validation does not know it"
    OPAQUE = "validation knows it, but it is not worked out here"


UNKNOWN, OPAQUE = Hidden.UNKNOWN, Hidden.OPAQUE
REJECTED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


class ValueSet(list[Value]):
    """A set, whose keys are its values."""


def hidden_among(*values: Value) -> Hidden | None:
    return UNKNOWN if UNKNOWN in values else OPAQUE if OPAQUE in values else None


def hidden_within(value: Value) -> Hidden | None:
    found = [value]
    for part in found:
        if len(found) > LARGEST:
            return hidden_among(*found, OPAQUE)
        if isinstance(part, list | dict):
            found += part.values() if isinstance(part, dict) else part
    return hidden_among(*found)


def is_empty(value: Value) -> bool:
    return value in (None, "", [], {})


def to_text(value: Value) -> str:
    if not isinstance(value, str | int | float):
        raise TypeError
    return value if isinstance(value, str) else json.dumps(value)


def to_number(value: Value) -> int | float:
    number = float(to_text(value))
    return int(number) if number.is_integer() else number


def to_bool(value: Value) -> bool:
    return {"true": True, "1": True, "false": False, "0": False}[to_text(value)]


def entries(collection: Value) -> list[tuple[Value, Value]]:
    """The keys and values, in the order of a `for`."""
    if isinstance(collection, dict):
        return [(key, collection[key]) for key in sorted(collection)]
    if not isinstance(collection, list):
        raise TypeError
    return [(value if isinstance(collection, ValueSet) else key, value) for key, value in enumerate(collection)]


def member(collection: Value, key: Value) -> Value:
    if hidden := hidden_among(collection, key):
        return hidden
    if isinstance(collection, dict):
        return collection[to_text(key)]
    return dict(entries(collection))[to_number(key)]


def _same(value: Value) -> Value:
    return value


def _distinct(values: list[Value]) -> list[Value]:
    return list({repr(value): value for value in values}.values())


def _flatten(values: list[Value]) -> Value:
    while len(values) <= LARGEST and any(isinstance(value, list) for value in values):
        values = [inner for value in values for inner in (value if isinstance(value, list) else [value])]
    return hidden_among(*values) or values


def _lookup(collection: Value, key: Value, *default: Value) -> Value:
    return collection[to_text(key)] if to_text(key) in collection else default[0]


def _one(values: list[Value]) -> Value:
    (only,) = values or [None]
    return only


def _slice(values: list[Value], start: Value, end: Value) -> Value:
    return [member(values, index) for index in range(int(start), int(end))]


def _range(*bounds: Value) -> Value:
    numbers = [to_number(bound) for bound in bounds]
    is_plain = all(isinstance(number, int) and abs(number) <= LARGEST for number in numbers)
    return list(range(*map(int, numbers))) if is_plain else OPAQUE


# These leave the elements alone, so an unknown element does not make the result unknown.
_ON_SHAPES: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(("nonsensitive", "sensitive", "tolist", "tomap"), _same),
    "coalescelist": lambda *lists: [values for values in lists if values][0],  # noqa: RUF015 - none is an error
    "concat": lambda *lists: [value for values in lists for value in values],
    "element": lambda values, index: values[int(index) % len(values)],
    "flatten": _flatten,
    "keys": lambda collection: sorted(collection.keys()),
    "length": len,
    "merge": lambda *maps: {key: value for given in maps for key, value in (given or {}).items()},
    "one": _one,
    "reverse": lambda values: values[::-1],
    "slice": _slice,
    "values": lambda collection: [value for _, value in entries(collection)],
    "zipmap": lambda keys, values: hidden_among(*keys) or dict(zip(map(to_text, keys), values, strict=True)),
}
_ON_VALUES: dict[str, Callable[..., Value]] = {
    "alltrue": lambda values: all(value is not None and to_bool(value) for value in values),
    "anytrue": lambda values: any(value is not None and to_bool(value) for value in values),
    "chomp": lambda text: to_text(text).rstrip("\r\n"),
    "coalesce": lambda *values: [value for value in values if value not in (None, "")][0],  # noqa: RUF015
    "compact": lambda values: [value for value in values if value not in (None, "")],
    "contains": lambda values, value: value in values,
    "distinct": _distinct,
    "endswith": lambda text, end: to_text(text).endswith(to_text(end)),
    "index": lambda values, value: values.index(value),
    "join": lambda separator, *lists: to_text(separator).join(to_text(value) for part in lists for value in part),
    "jsondecode": lambda text: json.loads(to_text(text)),
    "lookup": _lookup,
    "lower": lambda text: to_text(text).lower(),
    "max": lambda *numbers: max(map(to_number, numbers)),
    "min": lambda *numbers: min(map(to_number, numbers)),
    "range": _range,
    "signum": lambda number: (to_number(number) > 0) - (to_number(number) < 0),
    "sort": lambda values: sorted(map(to_text, values)),
    "split": lambda separator, text: to_text(text).split(separator) if separator else list(to_text(text)),
    "startswith": lambda text, start: to_text(text).startswith(to_text(start)),
    "tobool": lambda value: None if value is None else to_bool(value),
    "tonumber": lambda value: None if value is None else to_number(value),
    "toset": lambda values: None if values is None else ValueSet(_distinct(values)),
    "tostring": lambda value: None if value is None else to_text(value),
    "trimspace": lambda text: to_text(text).strip(),
    "upper": lambda text: to_text(text).upper(),
}


def call_function(name: str, arguments: list[Value]) -> Value:
    """Raises one of REJECTED where Terraform reports an error."""
    if name in _ON_SHAPES:
        return hidden_among(*arguments) or _ON_SHAPES[name](*arguments)
    hidden = hidden_within(arguments)
    if name == "lookup" and hidden is OPAQUE:
        hidden = hidden_among(*arguments[:2])
    if hidden:
        return hidden
    if name in _ON_VALUES:
        return _ON_VALUES[name](*arguments)
    if None in arguments and name not in TAKES_NULL and not (name == "format" and "v" in arguments[0]):
        raise ValueError
    if name in NEEDS_CONTENT and is_empty(arguments[0]):
        raise ValueError
    if name in ("regex", "formatdate") and arguments[1] == "" and "*" not in arguments[0]:
        raise ValueError
    return "" if name in KEEPS_EMPTY_TEXT and arguments[0] == "" else OPAQUE
