"""`count = length(list)` becomes a loop over that list, and `list[count.index]` its element."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from codemod.analysis.expressions.secrets import may_be_secret
from codemod.analysis.expressions.types import is_list
from codemod.analysis.expressions.values import is_call
from codemod.analysis.module import Module
from codemod.archived import TEMPLATE_FILE
from codemod.engine.context import Context
from codemod.hcl.nodes import Call, Node, Ref, Traversal
from codemod.hcl.spelling import spelling
from codemod.hcl.template import unwrap
from codemod.transforms.shared.variables import is_impure

_PLURAL = r"(?!.*_and_)(?:.*[_-])?([a-z]{3,}?|az|id|ip|vm)(?:(?<=ss|sh|ch)es|(ies)|(?<![fisu])s)(?:_list)?"
_RESERVED = frozenset(
    "count data each else endfor endif ephemeral false for if in local module null path resource self terraform "
    "true var".split()
)


class Pick(NamedTuple):
    """The start of an expression, up to `end`, that reads the current element or these attributes of it."""

    node: Node
    end: int
    attributes: str


class Elements(NamedTuple):
    collection: Node
    picks: list[Pick]

    def names(self, context: Context) -> list[str]:
        """Names for the loop variable, best first. None hides a name that the copied code could use."""
        plural = re.fullmatch(_PLURAL, self.collection.names[-1]) if isinstance(self.collection, Ref) else None
        wanted = [f"{plural[1]}y" if plural[2] else plural[1]] if plural else []
        free = (name for name in (*wanted, "item") if not context.module.blocks("resource", name))
        return [name for name in free if name not in _RESERVED] or ["each_item"]


def counted_list(context: Context, indexes: list[Ref]) -> Elements | None:
    """The list whose length is the count, if the block can loop over it. `indexes` are its uses of count.index."""
    count = context.target.get("count")
    if count is None or not is_call(unwrap(count), "length") or context.target.kind != TEMPLATE_FILE:
        return None
    collection, module = unwrap(unwrap(count).children[0]), context.module
    picks = list(_picks(collection, indexes))
    if (indexes and not picks) or context.is_module_neutral or not _has_same_elements(collection, module):
        return None
    return Elements(collection, picks)


def _has_same_elements(collection: Node, module: Module) -> bool:
    return is_list(collection, module) and not is_impure(collection) and not may_be_secret(collection, module)


def _picks(collection: Node, indexes: list[Ref]) -> Iterator[Pick]:
    start, attributes = re.escape(spelling(collection)), r"((?:\.[^\W\d][\w-]*)+)"
    whole = re.compile(rf"{start}(?:(?:\.\*|\[\*\]){attributes})?")
    indexed = re.compile(rf"{start}(?:\.\*{attributes})?\[count\.index\]")  # after [*], an index picks from each
    for index in indexes:
        parent = index.parent
        if isinstance(parent, Call) and parent.name == "element" and list(parent.children[1:]) == [index]:
            if found := whole.fullmatch(spelling(unwrap(parent.children[0]))):
                yield Pick(parent, parent.end, found[1] or "")
        elif isinstance(parent, Traversal):
            for end in (step.end for step in parent.steps if step.key is index):
                if found := indexed.fullmatch(spelling(parent, end)):
                    yield Pick(parent, end, found[1] or "")
