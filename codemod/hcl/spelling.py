"""Code in a form that layout and comments do not change, for telling that two expressions are the same."""

from __future__ import annotations

import re

from codemod.hcl.nodes import Node
from codemod.hcl.scan import opaque_ranges

_MAY_HAVE_A_GAP = re.compile(r"[\s#/]")
_NEEDLESS_SPACE = r"(?<![\w-]) | (?![\w-])"


def spelling(node: Node, end: int | None = None) -> str:
    """The node's code, or its start up to `end`, with no comment, and a space only between two words."""
    text, position, end = node.source.text, node.start, node.end if end is None else end
    if not _MAY_HAVE_A_GAP.search(text, position, end):
        return text[position:end]
    spelled = code = ""
    for first, last, _ in [*opaque_ranges(text, position, end), (end, end, False)]:
        code, position = f"{code} {text[position:first]}", last
        if not text.startswith(("#", "/"), first, last):
            spelled, code = spelled + re.sub(_NEEDLESS_SPACE, "", " ".join(code.split())) + text[first:last], ""
    return spelled
