"""Finds the first set on the way to a part of a value. A sensitive element makes the whole set sensitive."""

from __future__ import annotations

from codemod.analysis.schema import Schema
from codemod.hcl.nodes import Call, Node, Object, Tuple

# Where a part sits inside a value: keys from the outside in, None for any key.
Path = tuple[str | None, ...]


def up_to_declared_set(declaration: Node | None, path: Path) -> Path:
    """The start of the path that leads to a set in a type constraint, or all of it."""
    if not path or not isinstance(declaration, Call) or not declaration.children:
        return path
    inner = declaration.children[0]
    if declaration.name == "set":
        return ()
    if declaration.name == "optional":
        return up_to_declared_set(inner, path)
    members = list(inner.children) if isinstance(inner, Tuple) else [inner]
    if isinstance(inner, Object):
        members = [item.value for item in inner.items if path[0] in (item.name, None)]
    return (path[0], *min((up_to_declared_set(member, path[1:]) for member in members), key=len, default=path[1:]))


def up_to_schema_set(schema: Schema | None, path: Path) -> Path:
    """The start of the path that leads to a set in a block. Any argument that has no schema may be a set."""
    if schema is None:
        return path[:1]
    if not path or schema.is_set:
        return ()
    if not schema.is_object and not schema.is_collection:
        return path
    member = schema.member(path[0])
    return (path[0], *(up_to_schema_set(member, path[1:]) if member else ()))
