"""Calls that edit a text in a way that their other, constant arguments decide, such as `replace(text, "a", "b")`."""

from __future__ import annotations

from collections.abc import Callable

from codemod.hcl.nodes import Call, Node
from codemod.hcl.scan import HclError
from codemod.hcl.template import constant

_LONGEST_RESULT = 1 << 24


def text_edit(node: Node) -> Callable[[str], str] | None:
    """What the call makes of its first argument. None for any other expression."""
    if not isinstance(node, Call) or node.name != "replace" or len(node.children) != 3 or node.expands:
        return None
    old, new = map(constant, node.children[1:])
    if not old or new is None or (len(old) > 1 and old[0] == old[-1] == "/"):  # between slashes is a regular expression
        return None

    def replace(text: str) -> str:
        if len(text) + text.count(old) * len(new) > _LONGEST_RESULT:
            raise too_long(node)
        return text.replace(old, new)

    return replace


def too_long(node: Node) -> HclError:
    error = HclError(f"a value is longer than the limit of {_LONGEST_RESULT >> 20} MB", node.start)
    error.source = node.source
    return error
