"""Consumers that want a single text from a list of at most one, such as `join("", block.*.rendered)`."""

from __future__ import annotations

from codemod.engine.edits import Edit
from codemod.hcl.nodes import Access, Call, Node, Ref, Tuple
from codemod.hcl.spelling import spelling
from codemod.hcl.template import constant


def call_on(node: Node, name: str, arguments: int, position: int = 0) -> Call | None:
    """The call that has this node as an argument."""
    call = node.parent
    if not isinstance(call, Call) or call.name != name or call.expands or len(call.children) != arguments:
        return None
    return call if call.children[position] is node else None


def text_or_empty(splat: Ref) -> Node | None:
    """The expression around a list of at most one text that gives that text, or else ""."""
    if (join := call_on(splat, "join", 2, position=1)) and constant(join.children[0]) is not None:
        return join
    padded = call_on(splat, "concat", 2)
    padding = padded.children[1] if padded else None
    if not padded or not isinstance(padding, Tuple) or list(map(constant, padding.children)) != [""]:
        return None
    outer = padded.parent
    if isinstance(outer, Access) and spelling(outer) == f"{spelling(padded)}[0]":
        return outer
    element = call_on(padded, "element", 2)
    return element if element and element.children[1].text == "0" else None


def keep_only(expression: Node, inner: Node) -> list[Edit]:
    """Deletes what an expression has around one of its parts."""
    around = ((expression.start, inner.start), (inner.end, expression.end))
    return [Edit(inner.source, start, end) for start, end in around if start < end]
