"""Calls that edit a text in a way that their other, constant arguments decide, such as `replace(text, "a", "b")`."""

from __future__ import annotations

from collections.abc import Callable

from codemod.hcl.nodes import Call, Node
from codemod.hcl.scan import HclError
from codemod.hcl.template import constant


def text_edit(node: Node) -> Callable[[str], str] | None:
    """What the call makes of its first argument. None for any other expression."""
    if not isinstance(node, Call) or node.name != "replace" or len(node.children) != 3 or node.expands:
        return None
    from codemod.hcl.evaluation.functions import is_regular_expression, replace  # few runs need them
    from codemod.hcl.evaluation.values import TooLarge

    old, new = map(constant, node.children[1:])
    if not old or new is None or is_regular_expression(old):
        return None

    def edit(text: str) -> str:
        try:
            return replace(text, old, new)
        except TooLarge as problem:
            raise HclError.at(node, str(problem)) from None

    return edit
