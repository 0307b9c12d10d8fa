"""The provider's functions on collections, which converted a tuple's elements to one type, and its unsorted sets."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from codemod.analysis.expressions.types import type_of
from codemod.engine.context import Context
from codemod.engine.edits import Edit
from codemod.engine.fix import Fix
from codemod.hcl.nodes import Access, Call, Conditional, For, Literal, Loop, Node, Object, Operation, Parens, Ref, Tuple
from codemod.hcl.template import Tag, Template, unwrap
from codemod.transforms.shared.old.calls import refuse_or_assume, surround
from codemod.transforms.shared.text.shown_values import Term, shown_numbers, shown_texts

_MAKES_A_SET = ("toset", "setunion", "setintersection")
_IGNORES_ORDER = (*_MAKES_A_SET, "contains", "length", "sethaselement", "sort")
_MADE_A_LIST = ("coalescelist", "contains", "flatten", "sethaselement", "slice")
NAMES = frozenset((*_MAKES_A_SET, *_MADE_A_LIST, "chunklist", "lookup", "merge"))
_MAKES_A_MAP = r"\b(?:map|tomap|transpose|zipmap)\s*\("
_TAKES_STRINGS = ("compact", "join", "sort")
_TAKES_EITHER = (*_TAKES_STRINGS, *_MAKES_A_SET, "distinct", "element", "index", "jsonencode", "length", "tolist")
_TO_LIST = ("tolist(", ")")


class _Type(NamedTuple):
    """The type of an expression in a template.

    `kind` is a primitive's name, "primitive" for a mix of them, "list", "tuple", "empty" or "unknown".
    """

    kind: str
    element: _Type | None = None

    @property
    def is_primitive(self) -> bool:
        return self.kind in ("string", "number", "bool", "primitive")

    @property
    def is_uniform(self) -> bool:
        """Whether making it a list changes no element."""
        element = self.element
        return self.kind in ("list", "empty") or (element is not None and element.kind in ("string", "number", "bool"))


_UNKNOWN, _STRING = _Type("unknown"), _Type("string")


def collection_edits(context: Context, fix: Fix, call: Call, what: str) -> list[Edit]:
    if not call.children:
        return []
    if call.name in _MAKES_A_SET:
        if _consumer(call) not in _IGNORES_ORDER:
            refuse_or_assume(fix, call, what, "the provider did not sort sets", is_shown=True)
        return []
    if call.name == "merge":  # it gave an object, as today's does once one argument is an object
        has_object = any(isinstance(unwrap(argument), Object | For) for argument in call.children)
        may_give_map = (
            not has_object and re.search(_MAKES_A_MAP, call.source.text) and _consumer(call) not in _TAKES_EITHER
        )
        return surround(call, {call.children[0]: ("{}, ", "")}) if may_give_map else []
    if call.name == "lookup":
        _check_default(context, fix, call, what)
        return []
    if call.name == "chunklist":
        if 0 in shown_numbers(Term(call.children[-1]), context):
            is_empty = _type(context, fix, call.children[0]).kind == "empty"
            refuse_or_assume(fix, call, what, "the provider made one chunk of an empty list", is_shown=is_empty)
        return []
    if _consumer(call) in _TAKES_STRINGS:  # it failed on anything nested, and converts the rest
        return []
    if call.expands:
        is_shown = any(isinstance(node, Literal) for node in call.walk())
        refuse_or_assume(fix, call, what, "the provider converted the elements to one type", is_shown=is_shown)
        return []
    types = {node: _type(context, fix, node) for node in call.children[: None if call.name == "coalescelist" else 1]}
    shows_type = call.name not in ("contains", "sethaselement") and not _hides_type(call)
    if call.name == "flatten":
        return _flatten_edits(context, fix, call, what, shows_type=shows_type)
    elements = [found.element or _UNKNOWN for found in types.values() if found.kind != "empty"]
    if len(elements) > 1 and not (len(set(elements)) == 1 and elements[0].kind in ("string", "number", "bool")):
        return _joint_conversion(fix, call, what, is_nested=any(found.element for found in elements))
    converted = (n for n, found in types.items() if not found.is_uniform or (shows_type and found.kind == "tuple"))
    return surround(call, dict.fromkeys(converted, _TO_LIST))


def _check_default(context: Context, fix: Fix, call: Call, what: str) -> None:
    if len(call.children) == 3:
        element, default = _map_element(context, fix, unwrap(call.children[0])), _type(context, fix, call.children[2])
        is_converted = default == element or (element.kind in ("string", "primitive") and default.is_primitive)
        if element.is_primitive and default != _UNKNOWN and not is_converted:
            refuse_or_assume(fix, call, what, "Terraform checks the type of an unused default too", is_shown=False)


def _map_element(context: Context, fix: Fix, node: Node) -> _Type:
    if not isinstance(node, Call) or not node.children:
        return _UNKNOWN
    last = unwrap(node.children[-1])
    if node.name == "map":
        return _common(_type(context, fix, value) for value in node.children[1::2])
    if node.name == "tomap" and isinstance(last, Object):
        return _common(_type(context, fix, item.value) for item in last.items)
    values = _type(context, fix, last)
    return (node.name == "zipmap" and values.kind == "list" and values.element) or _UNKNOWN


def _joint_conversion(fix: Fix, call: Call, what: str, *, is_nested: bool) -> list[Edit]:
    """The edits for coalescelist, which converted the elements of all its lists to one type."""
    first, *_, last = call.children
    if is_nested or "," in call.source.text[last.end : call.end]:
        refuse_or_assume(fix, call, what, "the provider converted the elements to one type", is_shown=False)
        return []
    around = dict.fromkeys(call.children, _TO_LIST)
    return surround(call, around | {first: ("tolist([tolist(", ")"), last: ("tolist(", ")])...")})


def _flatten_edits(context: Context, fix: Fix, call: Call, what: str, *, shows_type: bool) -> list[Edit]:
    argument = call.children[0]
    given = _type(context, fix, argument)
    inner = given.element or _UNKNOWN
    while inner.kind == "list" and inner.element:
        inner = inner.element
    if given.kind != "empty" and not inner.is_primitive:
        is_shown = any(shown_texts(argument, context, fix)) or not argument.references
        refuse_or_assume(fix, call, what, "the provider left tuples nested", is_shown=is_shown)
    around: dict[Node, tuple[str, str]] = {} if inner.kind != "primitive" else {argument: _TO_LIST}
    return surround(call, around | ({call: _TO_LIST} if shows_type else {}))


def _consumer(node: Node) -> str:
    parent = node.parent
    return _consumer(parent) if isinstance(parent, Parens) else parent.name if isinstance(parent, Call) else ""


def _hides_type(node: Node) -> bool:
    """Whether the code around a value cannot tell a list from a tuple."""
    parent = node.parent
    is_looped_over = isinstance(parent, Loop) and parent.collection is node
    is_indexed = isinstance(parent, Access) and parent.steps[0].kind in ("index", "legacy")
    return is_looped_over or is_indexed or isinstance(parent, Tag) or _consumer(node) in (*_TAKES_EITHER, "contains")


def _common(types: Iterable[_Type]) -> _Type:
    """What a tuple holds. One list among its elements made lists of them all."""
    found = set(types)
    if len(found) == 1:
        return found.pop()
    if found and all(each.is_primitive for each in found):
        return _Type("primitive")
    if {each.kind for each in found} == {"list", "tuple"} and {each.element for each in found} == {_STRING}:
        return _Type("list", _STRING)
    return _UNKNOWN


def _type(context: Context, fix: Fix, node: Node) -> _Type:
    """The type of an expression of the template, once it is edited."""
    node = unwrap(node)
    if isinstance(node, Ref):
        loop = node.binder()
        if not isinstance(loop, Loop):
            return _STRING
        is_element = not node.steps and loop.variables[-1].text == node.root
        return (is_element and loop.collection and _type(context, fix, loop.collection).element) or _UNKNOWN
    if isinstance(node, Tuple):
        return (
            _Type("tuple", _common(_type(context, fix, c) for c in node.children)) if node.children else _Type("empty")
        )
    if isinstance(node, For):
        return _UNKNOWN if node.key else _Type("tuple", _type(context, fix, node.value))
    if isinstance(node, Conditional):
        first, second = (_type(context, fix, branch) for branch in node.children[1:])
        return first if first == second else _UNKNOWN
    if isinstance(node, Call):
        return _result(context, fix, node)
    is_primitive = isinstance(node, Literal | Operation | Template) and node.text != "null"
    return _Type((is_primitive and type_of(node, context.module)) or "unknown")


def _result(context: Context, fix: Fix, call: Call) -> _Type:
    name, arguments = call.name, call.children
    if name in ("compact", "formatlist", "sort", "split"):
        return _Type("list", _STRING)
    if name == "keys":
        return _Type("tuple", _STRING)
    if call.expands or not arguments:
        return _UNKNOWN
    if name == "list":
        return _Type("list", _common(_type(context, fix, argument) for argument in arguments))
    if name in ("distinct", "tolist"):
        return _Type("list", _type(context, fix, arguments[0]).element or _UNKNOWN)
    if name in ("reverse", "slice"):
        return _type(context, fix, arguments[0])
    if name == "element":
        return _type(context, fix, arguments[0]).element or _UNKNOWN
    if name == "concat":
        parts = [_type(context, fix, argument) for argument in arguments]
        kind = "list" if all(part.kind == "list" for part in parts) else "tuple"
        return _Type(kind, _common(part.element or _UNKNOWN for part in parts if part.kind != "empty"))
    if name == "values" and isinstance(arguments[0], Object):
        return _Type("tuple", _common(_type(context, fix, item.value) for item in arguments[0].items))
    # These pass an argument on, and type_of would look a var up in the module.
    return _UNKNOWN if name in ("coalesce", "lookup") else _Type(type_of(call, context.module) or "unknown")
