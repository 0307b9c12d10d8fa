"""What code can ask of a value, and what each function asks of its arguments."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from codemod.hcl.nodes import Literal, Node, Step
from codemod.hcl.template import constant, unwrap

Scalar = str | int | float | bool | None


class Part(Enum):
    """An element of a collection."""

    OF_LIST = "list"
    OF_MAP = "map"
    OF_EITHER = "either"
    OF_VARS = "vars"  # of a map that has only the names that a template asks for


# Leads into a value: by an attribute's name, by a list's index, or to any element.
Path = tuple[str | int | Part, ...]


class Hint(NamedTuple):
    """What code asks of a value. `kind` is one of the constants below, or:

    like: it only works with a value such as this. joined: it is split at this.
    equals: it is compared with this.
    template, template file, template folder: it is read as that, and this is a template that would work.
    """

    kind: str
    value: Scalar = None


Hints = list[tuple[Path, Hint]]

ANYTHING, SCALAR, BOOL, NUMBER = Hint("anything"), Hint("scalar"), Hint("bool"), Hint("number")
COUNT = Hint("count")  # a number of instances
KEY = Hint("key")  # picks an element of a collection
SIZE = Hint("size")  # it may be empty or not
ONE_ELEMENT = Hint("one element")  # a list so short that an index may pass its end
OPTIONAL = Hint("optional")  # the code copes without it
IN_TEMPLATE = Hint("in template")  # its text becomes a part of a template

_LIST: tuple[Path, Hint] = (Part.OF_LIST,), ANYTHING
_TEXTS: tuple[Path, Hint] = (Part.OF_LIST,), SCALAR
_MAP: tuple[Path, Hint] = (Part.OF_MAP,), ANYTHING
_ANY, _TEXT, _NUMBER, _BOOL = (((), hint) for hint in (ANYTHING, SCALAR, NUMBER, BOOL))
_NETWORK: tuple[Path, Hint] = (), Hint("like", "10.0.0.0/16")
_TIME: tuple[Path, Hint] = (), Hint("like", "2020-01-02T03:04:05Z")

# The last entry holds for all further arguments. A function that is not here takes strings.
_SIGNATURES: dict[str, list[tuple[Path, Hint]]] = {
    "abs ceil floor log max min pow signum tonumber": [_NUMBER],
    "alltrue anytrue": [((Part.OF_LIST,), BOOL)],
    "base64decode textdecodebase64": [((), Hint("like", "c2FtcGxl")), _TEXT],
    "can coalesce formatlist jsonencode list map nonsensitive sensitive try yamlencode format": [_ANY],
    "chunklist element slice": [_LIST, _NUMBER],
    "cidrhost cidrnetmask cidrsubnet cidrsubnets": [_NETWORK, _NUMBER],
    "coalescelist concat distinct flatten matchkeys one reverse tolist zipmap": [_LIST],
    "compact setintersection setproduct setsubtract setunion sort toset": [_LIST],
    "contains index": [_TEXTS, _TEXT],
    "formatdate": [_TEXT, _TIME],
    "indent": [_NUMBER, _TEXT],
    "join": [_TEXT, _TEXTS],
    "jsondecode yamldecode": [((), Hint("like", "{}"))],
    "keys merge tomap values": [_MAP],
    "length": [((), SIZE)],
    "lookup": [_MAP, _TEXT, _ANY],
    "parseint": [_NUMBER],
    "range": [((), COUNT)],
    "substr": [_TEXT, _NUMBER],
    "sum": [((Part.OF_LIST,), NUMBER)],
    "templatefile templatestring": [_TEXT, ((Part.OF_VARS,), ANYTHING)],
    "timeadd": [_TIME, ((), Hint("like", "1h"))],
    "tobool": [_BOOL],
    "transpose": [((Part.OF_MAP, Part.OF_LIST), SCALAR)],
}
_BY_NAME = {name: signature for names, signature in _SIGNATURES.items() for name in names.split()}


def asked_of_argument(function: str, index: int) -> tuple[Path, Hint]:
    signature = _BY_NAME.get(function, [_TEXT])
    return signature[min(index, len(signature) - 1)]


def literal(node: Node) -> list[Scalar]:
    """The value of a literal, in a list that is empty for any other expression."""
    node = unwrap(node)
    if isinstance(node, Literal) and re.fullmatch(r"true|false|null|(?:0|[1-9]\d{0,17})(?:\.\d+)?", node.text):
        return [json.loads(node.text)]
    return [] if (text := constant(node)) is None else [text]


def through(steps: Sequence[Step], path: Path) -> Path:
    """Where a part of a traversal's result is in the value that it starts from."""
    if not steps:
        return path
    step, rest = steps[0], steps[1:]
    if step.kind == "splat":
        return (Part.OF_LIST, *through(rest, path[1:]))
    if step.kind == "attribute splat":  # it ends at the first index
        end = next((number for number, later in enumerate(rest) if later.kind == "index"), len(rest))
        return (Part.OF_LIST, *through(rest[:end], through(rest[end:], path)[1:]))
    index = step.key.text if step.key else step.name if step.kind == "legacy" else ""
    part = int(index) if re.fullmatch(r"[0-9]{1,2}", index) else step.name or Part.OF_EITHER
    return (part, *through(rest, path))


def holding(path: Path) -> object:
    """A value that has something at this path."""
    if not path:
        return "sample"
    return {path[0]: holding(path[1:])} if isinstance(path[0], str) else [holding(path[1:])] * 3
