"""The functions that Terragrunt shares with Terraform, as far as paths and inputs are made with them."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any

from codemod.hcl.file import decode
from codemod.project.files import read_bytes
from codemod.project.terragrunt.values import LazyMap, Missing, Unknown, member, unknown_call

_PLAIN_VERB = re.compile(r"%[sdv]")


def merge(*maps: object) -> object:
    given = [each for each in maps if each is not None]
    known = [each for each in given if isinstance(each, Mapping)]
    if len(known) < len(given):
        return unknown_call("merge", given)
    return LazyMap({name: partial(member, each, name) for each in known for name in each})


def _try(*choices: object) -> object:
    possible = [choice for choice in choices if not isinstance(choice, Missing)] or [Missing()]
    return unknown_call("try", possible) if isinstance(possible[0], Unknown) and possible[1:] else possible[0]


def _lookup(collection: object, key: object, *default: object) -> object:
    return _try(member(collection, key), *default)


def _format(text: str, *values: object) -> str:
    if "%" in _PLAIN_VERB.sub("", text) or not all(type(value) in (str, int) for value in values):
        raise ValueError(text)
    return _PLAIN_VERB.sub("%s", text) % values


def _replace(text: str, old: str, new: str) -> str:
    if len(old) > 1 and old[0] == old[-1] == "/":
        raise ValueError(old)  # a regular expression in Go's syntax
    return text.replace(old, new)


def _decoded(name: str, value: object) -> object:
    try:
        text = decode(read_bytes(value.file)) if isinstance(value, Unknown) and value.file else value
    except OSError:
        return Missing()
    if not isinstance(text, str):
        raise TypeError(name)
    return json.loads(text) if name == "jsondecode" else _from_yaml(text)


@lru_cache(maxsize=64)
def _from_yaml(text: str) -> object:
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(error) from None


_TAKE_UNKNOWN: dict[str, Callable[..., object]] = {
    "merge": merge,
    "try": _try,
    "lookup": _lookup,
    "jsondecode": partial(_decoded, "jsondecode"),
    "yamldecode": partial(_decoded, "yamldecode"),
}
_NEED_KNOWN: dict[str, Any] = {
    "basename": lambda path: posixpath.basename(path.rstrip("/")),
    "coalesce": lambda *values: next((value for value in values if value not in (None, "")), Missing()),
    "concat": lambda *lists: [value for values in lists for value in values],
    "dirname": lambda path: posixpath.normpath(posixpath.dirname(path)),
    "element": lambda values, index: values[index % len(values)],
    "format": _format,
    "join": str.join,
    "length": len,
    "lower": str.lower,
    "replace": _replace,
    "reverse": lambda values: values[::-1],
    "split": lambda separator, text: text.split(separator),
    "trimprefix": str.removeprefix,
    "trimspace": str.strip,
    "trimsuffix": str.removesuffix,
    "upper": str.upper,
}


def call(name: str, arguments: list[object]) -> object:
    is_known = not any(isinstance(argument, Unknown) for argument in arguments)
    function = _TAKE_UNKNOWN.get(name) or (_NEED_KNOWN.get(name) if is_known else None)
    try:
        return function(*arguments) if function else unknown_call(name, arguments)
    except (TypeError, ValueError, AttributeError, LookupError, ZeroDivisionError):
        return unknown_call(name, arguments)
