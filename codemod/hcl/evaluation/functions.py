"""Terraform's functions that paths, inputs and conditions are made with. Each raises one of REJECTED on an error."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Callable, Iterable
from typing import Any

from codemod.hcl.evaluation.values import (
    OPAQUE,
    Value,
    ValueSet,
    check_count,
    check_length,
    entries,
    hidden_among,
    member,
    to_bool,
    to_number,
    to_text,
)

_PLAIN_VERB = r"%[sdv]"


def join(separator: str, texts: Iterable[str]) -> str:
    pieces, length = [], -len(separator)
    for text in texts:
        length += len(separator) + len(text)
        check_length(length)
        pieces.append(text)
    return separator.join(pieces)


def is_regular_expression(searched: str) -> bool:
    return len(searched) > 1 and searched[0] == searched[-1] == "/"


def replace(text: str, old: str, new: str) -> str:
    if len(new) > len(old):
        check_length(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def _concat(*lists: list[Value]) -> list[Value]:
    check_count(sum(map(len, lists)))
    return [value for values in lists for value in values]


def _distinct(values: list[Value]) -> list[Value]:
    return list({repr(value): value for value in values}.values())


def _first(values: Iterable[Value]) -> Value:
    return list(values)[0]  # noqa: RUF015 - none is an error


def _flatten(values: list[Value]) -> Value:
    while any(isinstance(value, list) for value in values):
        values = _concat(*(value if isinstance(value, list) else [value] for value in values))
    return hidden_among(*values) or values


def _format(text: Value, *values: Value) -> Value:
    between = re.split(_PLAIN_VERB, to_text(text))
    if "%" in "".join(between) or not all(type(value) in (str, int) for value in values):
        return OPAQUE
    pairs = zip(between, [*map(to_text, values), ""], strict=True)
    return join("", (piece for pair in pairs for piece in pair))


def _lookup(collection: Value, key: Value, *default: Value) -> Value:
    return collection[to_text(key)] if to_text(key) in collection else default[0]


def _merge(*maps: Value) -> Value:
    check_count(sum(len(given or {}) for given in maps))
    return {key: value for given in maps for key, value in (given or {}).items()}


def _one(values: list[Value]) -> Value:
    (only,) = values or [None]
    return only


def _range(*bounds: Value) -> Value:
    numbers = [to_number(bound) for bound in bounds]
    if not all(isinstance(number, int) for number in numbers):
        return OPAQUE
    check_count(max(map(abs, numbers)))
    return list(range(*numbers))


def _set(values: list[Value]) -> ValueSet:
    distinct = _distinct(values)
    return ValueSet(sorted(distinct) if all(isinstance(value, str) for value in distinct) else distinct)


def _on_texts(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *arguments: function(*map(to_text, arguments))


def _keeping_null(function: Callable[[Value], Value]) -> Callable[..., Value]:
    return lambda value: None if value is None else function(value)


# These leave the elements alone, so an unknown element does not make the result unknown.
ON_SHAPES: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(("nonsensitive", "sensitive", "tomap"), lambda value: value),
    "coalescelist": lambda *lists: _first(filter(None, lists)),
    "concat": _concat,
    "element": lambda values, index: values[to_number(index) % len(values)],
    "flatten": _flatten,
    "keys": lambda collection: sorted(collection.keys()),
    "length": len,
    "merge": _merge,
    "one": _one,
    "reverse": lambda values: values[::-1],
    "slice": lambda values, start, end: [member(values, index) for index in range(to_number(start), to_number(end))],
    "tolist": _keeping_null(list),
    "values": lambda collection: [value for _, value in entries(collection)],
    "zipmap": lambda keys, values: hidden_among(*keys) or dict(zip(map(to_text, keys), values, strict=True)),
}
_ON_TEXTS: dict[str, Callable[..., Value]] = {
    "basename": lambda path: posixpath.basename(path.rstrip("/")),
    "chomp": lambda text: text.rstrip("\r\n"),
    "dirname": lambda path: posixpath.normpath(posixpath.dirname(path)),
    "endswith": str.endswith,
    "jsondecode": json.loads,
    "lower": str.lower,
    "replace": lambda text, old, new: OPAQUE if is_regular_expression(old) else replace(text, old, new),
    "split": lambda separator, text: text.split(separator) if separator else list(text),
    "startswith": str.startswith,
    "trimprefix": str.removeprefix,
    "trimspace": str.strip,
    "trimsuffix": str.removesuffix,
    "upper": str.upper,
}
ON_VALUES: dict[str, Any] = {
    **{name: _on_texts(function) for name, function in _ON_TEXTS.items()},
    "alltrue": lambda values: all(value is not None and to_bool(value) for value in values),
    "anytrue": lambda values: any(value is not None and to_bool(value) for value in values),
    "coalesce": lambda *values: _first(value for value in values if value not in (None, "")),
    "compact": lambda values: [value for value in values if value not in (None, "")],
    "contains": lambda values, value: value in values,
    "distinct": _distinct,
    "format": _format,
    "index": lambda values, value: values.index(value),
    "join": lambda separator, *lists: join(to_text(separator), map(to_text, _concat(*lists))),
    "lookup": _lookup,
    "max": lambda *numbers: max(map(to_number, numbers)),
    "min": lambda *numbers: min(map(to_number, numbers)),
    "range": _range,
    "signum": lambda number: (to_number(number) > 0) - (to_number(number) < 0),
    "sort": lambda values: sorted(map(to_text, values)),
    "tobool": _keeping_null(to_bool),
    "tonumber": _keeping_null(to_number),
    "toset": _keeping_null(_set),
    "tostring": _keeping_null(to_text),
}
