"""The type of an input, where a variable's declaration or a provider's schema states it."""

from __future__ import annotations

import gzip
import json
import os
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import codemod
from codemod.hcl.nodes import Address, Call, Node, Object, Tuple

# The providers' own statements, as scripts/provider_schemas.py saved them. No code is shared with their other reader.
_SCHEMAS = os.path.join(os.path.dirname(codemod.__file__), "analysis", "schemas")
_LETTERS = {"s": "string", "n": "number", "b": "bool", "?": "any"}


class Type(NamedTuple):
    """A type. `kind` is Terraform's word, "block" for an object with optional attributes, or None if unknown."""

    kind: str | None = None
    parts: Mapping[Any, Type] = {}  # by name or index; None stands for every element
    is_sensitive: bool = False

    def at(self, key: str | None) -> Type:
        return self.parts.get(key) or self.parts.get(None) or Type()


def type_of_variable(declared: Node | None) -> Type:
    if not isinstance(declared, Call) or not declared.children:
        return Type(declared.text.strip('"') if declared else None)
    inner = declared.children[0]
    if declared.name == "optional":
        return type_of_variable(inner)
    if isinstance(inner, Object):
        return Type("object", {item.name: type_of_variable(item.value) for item in inner.items})
    if isinstance(inner, Tuple):
        return Type("tuple", dict(enumerate(map(type_of_variable, inner.children))))
    return Type(declared.name, {None: type_of_variable(inner)})


def type_of_block(address: Address) -> Type:
    """The type of one instance of a resource or a data source."""
    if address[0] in ("path", "terraform"):
        return Type("string")
    line = _table(address[-2].partition("_")[0]).get(".".join(address[:-1])) if address[1:] else None
    return _from_schema(json.loads(line)) if line else Type()


def _from_schema(shape: Any) -> Type:
    if isinstance(shape, dict):
        return Type("block", {name: _from_schema(part) for name, part in shape.items()})
    if isinstance(shape, list):
        return Type(shape[0], {None: _from_schema(shape[1])})
    return Type(_LETTERS[shape[-1]], is_sensitive=shape[0] == "!")


@cache
def _table(provider: str) -> dict[str, str]:
    if f"{provider}.gz" not in os.listdir(_SCHEMAS):
        return {}
    with gzip.open(os.path.join(_SCHEMAS, f"{provider}.gz"), "rt", encoding="utf-8") as file:
        return dict(line.split(" ", 1) for line in file if " " in line)
