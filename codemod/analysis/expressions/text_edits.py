"""Calls that edit a text in a way that their other arguments decide, such as `replace(text, "a", "b")`."""

from __future__ import annotations

from codemod.hcl.nodes import Call, Node
from codemod.hcl.scan import HclError


def is_replace(node: Node) -> bool:
    return isinstance(node, Call) and node.name == "replace" and len(node.children) == 3 and not node.expands


def replaced(call: Node, text: str, old: str, new: str) -> str | None:
    """What the call makes of these arguments, if that can be worked out."""
    from codemod.analysis.expressions.regular_expressions import replace_matches
    from codemod.hcl.evaluation.functions import is_regular_expression, replace  # few runs need them
    from codemod.hcl.evaluation.values import TooLarge

    try:
        return replace_matches(text, old[1:-1], new) if is_regular_expression(old) else replace(text, old, new)
    except TooLarge as problem:
        raise HclError.at(call, str(problem)) from None
