"""What providers say of their attributes: types and sensitivity. scripts/provider_schemas.py writes the tables.

A table has a line for each resource type and data source: its name, a space, and its shape in JSON. A shape is an
object of attributes, a pair such as ["set", shape], or a letter: s, n, b, or ? for any type. A ! means sensitive.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from codemod.hcl.nodes import Address

_TABLES = os.path.join(os.path.dirname(__file__), "schemas")
_PRIMITIVES = {"s": "string", "n": "number", "b": "bool"}


class Schema(NamedTuple):
    """The schema of a block, or of a part of its value."""

    shape: Any

    @property
    def primitive(self) -> str | None:
        return _PRIMITIVES.get(self.shape[-1]) if isinstance(self.shape, str) else None

    @property
    def is_object(self) -> bool:
        return isinstance(self.shape, dict)

    @property
    def is_collection(self) -> bool:
        return isinstance(self.shape, list)

    @property
    def is_set(self) -> bool:
        return self.is_collection and self.shape[0] == "set"

    @property
    def is_sensitive(self) -> bool:
        return isinstance(self.shape, str) and self.shape[0] == "!"

    @property
    def holds_sensitive(self) -> bool:
        parts = self.shape.values() if self.is_object else self.shape[1:] if self.is_collection else ()
        return self.is_sensitive or any(Schema(part).holds_sensitive for part in parts)

    def member(self, key: str | None) -> Schema | None:
        """An attribute of an object, or any element of a collection."""
        if self.is_collection:
            return Schema(self.shape[1])
        return Schema(self.shape[key]) if self.is_object and key in self.shape else None

    def at(self, keys: Sequence[str | None]) -> Schema | None:
        found: Schema | None = self
        for key in keys:
            found = found and found.member(key)
        return found


def block_schema(address: Address) -> Schema | None:
    """The schema of one instance of the resource or data source at this address, if a table has it."""
    return _look_up(address[:-1]) if len(address) == (3 if address[0] == "data" else 2) else None


@cache
def _look_up(kind: Address) -> Schema | None:
    table, name = _table(kind[-1].partition("_")[0]), f"\n{'.'.join(kind)} ".encode(errors="replace")
    if (start := table.find(name)) < 0:
        return None
    import json

    return Schema(json.loads(table[start + len(name) : table.index(b"\n", start + 1)]))


@cache
def _table(provider: str) -> bytes:
    """Each line lies between two line breaks. A run asks for few of them, so they are not split."""
    if f"{provider}.gz" not in os.listdir(_TABLES):
        return b""
    import gzip

    with open(os.path.join(_TABLES, f"{provider}.gz"), "rb") as file:
        return b"\n%s\n" % gzip.decompress(file.read())
