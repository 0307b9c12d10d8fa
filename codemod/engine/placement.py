"""What a new expression needs around it, to mean in an old one's place what it means alone."""

from __future__ import annotations

import re
from typing import NamedTuple

from codemod.hcl.grammar import PRECEDENCE
from codemod.hcl.nodes import Access, Attribute, Conditional, Item, Literal, Node, Operation, Ref, Source, Traversal
from codemod.hcl.parser import parse_expression
from codemod.hcl.scan import HclError
from codemod.hcl.template import constant

# How tightly an expression holds together. Binary operators lie between the first two.
_CONDITIONAL, _UNARY, _SPLAT, _TERM = -1, 10, 11, 12
_ONE_WORD = r"[\w-][\w-]|\d\."  # two characters that would be read as part of one name or number


class Padding(NamedTuple):
    before: str = ""
    after: str = ""


def is_delimited(old: Node) -> bool:
    """Whether any expression can stand where this one does, as between the brackets and commas of a call."""
    text = old.source.text
    touches_a_word = text[old.start - 1 : old.start].isalpha() or text[old.end : old.end + 1].isalnum()
    is_touched = touches_a_word or text.startswith(".", old.end)
    return not is_touched and _strength_needed(old) == _CONDITIONAL and _key_around(old) is None


def padding(old: Node, new: str) -> Padding:
    """Parentheses where an operator or an object's key would misread `new`, and spaces where words would join."""
    text, key = old.source.text, _key_around(old)
    is_name = key is not None and _is_static(_parsed(text[key.start : old.start] + new + text[old.end : key.end]))
    if is_name or _strength(_parsed(new)) < _strength_needed(old):
        return Padding("(", ")")
    joins_before = text[old.start - 1 : old.start].isalpha() and re.match(r"[\w-]", new)
    joins_after = not new.isdecimal() or not text.startswith("-", old.end)
    joins_after = joins_after and re.fullmatch(_ONE_WORD, new[-1:] + text[old.end : old.end + 1]) is not None
    return Padding(" " if joins_before else "", " " if joins_after else "")


def can_take_steps(new: str) -> bool:
    """Whether `.name` or `[key]` after an expression applies to all of it."""
    return _strength(_parsed(new)) == _TERM


def _parsed(text: str) -> Node | None:
    try:
        return parse_expression(Source(text + "\n"), 0, len(text) + 1)
    except HclError:
        return None  # reading the whole file back finds it


def _strength(node: Node | None) -> int:
    if isinstance(node, Conditional):
        return _CONDITIONAL
    if isinstance(node, Operation):
        return PRECEDENCE[node.operator] if len(node.children) == 2 else _UNARY
    return _SPLAT if isinstance(node, Traversal) and any("splat" in step.kind for step in node.steps) else _TERM


def _strength_needed(old: Node) -> int:
    parent = old.parent
    if isinstance(parent, Operation):
        is_right = len(parent.children) == 2 and old is parent.children[1]
        return _strength(parent) + 1 if is_right else _strength(parent)
    if isinstance(parent, Conditional) and old is parent.children[0]:
        return _CONDITIONAL + 1
    return _TERM if isinstance(parent, Access) and old is parent.base else _CONDITIONAL


def _key_around(node: Node) -> Node | None:
    """The key of an object that this expression is, starts or indexes."""
    while isinstance(node.parent, Traversal):
        node = node.parent
    item = node.parent
    return node if isinstance(item, Item) and not isinstance(item, Attribute) and node is item.children[0] else None


def _is_static(node: Node | None) -> bool:
    """Whether an expression needs parentheses as an object's key.

    As a key, Terraform takes a bare name for text, and rejects `a.b` and `a[0]` as ambiguous.
    """
    if not isinstance(node, Ref):
        return False
    return _strength(node) == _TERM and all(isinstance(k, Literal) or constant(k) is not None for k in node.children)
