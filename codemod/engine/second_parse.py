"""Parses rewritten code again, before anyone can save it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from codemod.engine.edits import Patch
from codemod.engine.fix import Refusal
from codemod.hcl.file import HclFile
from codemod.hcl.nodes import Access, Attribute, Block, Call, Literal, Node, Operation, Parens, Ref, Source, Traversal
from codemod.hcl.parser import check_expression
from codemod.hcl.scan import HclError
from codemod.hcl.template import Text


def patched(source: Source, patch: Patch) -> Source:
    """The new text of a file. Raises a Refusal unless it parses, with each new expression as one node."""
    text = patch.text(source)
    if not isinstance(source, HclFile):
        return Source(text, source.path)
    file, name = HclFile(text, source.path), os.path.basename(source.path)
    try:
        if len(file.damage) > len(source.damage):
            raise file.damage[-1].error
        _read_new_parts(file.blocks, source.blocks)
        grouped = patch.grouped_text(source)
        misread = grouped and _first_misread(file, HclFile(grouped, source.path))
    except HclError as error:
        line = file.line(error.position)
        raise Refusal("T003.invalid-rewrite", f"the rewritten {name} would not parse: {error} at line {line}") from None
    if misread:
        line = file.line(misread.start)
        raise Refusal(
            "T003.invalid-rewrite", f"in the rewritten {name}, the code around a new expression changes at line {line}"
        )
    return file


def _read_new_parts(new: Sequence[Attribute | Block], old: Sequence[Attribute | Block]) -> None:
    """Parses what was not there before, one level of blocks at a time."""
    before, after = {item.text: item for item in old}, {item.text: item for item in new}
    changed = [item for text, item in after.items() if text not in before]
    for item in changed:
        if isinstance(item, Attribute):
            check_expression(item.source, item.value_start, item.end)
    if inner := _items_in(changed):
        _read_new_parts(inner, _items_in(item for text, item in before.items() if text not in after))


def _items_in(items: Iterable[Attribute | Block]) -> list[Attribute | Block]:
    return [child for item in items if isinstance(item, Block) for child in item.children]


def _first_misread(file: HclFile, grouped: HclFile) -> Attribute | None:
    """The first attribute whose tree changes once each new expression is put in parentheses."""
    for block, meant in zip(file.blocks, grouped.blocks, strict=False):
        if block.text.count("(") != meant.text.count("("):
            for attribute, other in zip(block.all_attributes(), meant.all_attributes(), strict=False):
                if attribute.text.count("(") != other.text.count("(") and _shape(attribute) != _shape(other):
                    return attribute
    return None


def _shape(root: Node) -> list[object]:
    """A tree's nodes in order, without its parentheses. `(a.b).c` is `a.b.c`, but a splat ends at a parenthesis."""
    found: list[object] = []
    pending: list[Node | tuple[str, str]] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, tuple):
            found.append(node)
        elif isinstance(node, Parens):
            pending.append(node.children[0])
        elif isinstance(node, Traversal):
            parts: list[Node | tuple[str, str]] = [node.base if isinstance(node, Access) else ("name", _label(node))]
            for step in node.steps:
                parts += [(step.kind, ""), step.key] if step.key else [(step.kind, step.name)]
            parts += [("end of splat", "") for step in node.steps if "splat" in step.kind]
            pending += reversed(parts)
        else:
            found.append((type(node), _label(node)))
            pending += [("end", ""), *reversed(node.children)]
    return found


def _label(node: Node) -> str:
    match node:
        case Ref():
            return node.root
        case Call():
            return node.name
        case Operation():
            return node.operator
        case Text():
            return node.value.strip()  # only one of the two files is laid out
    return node.text if isinstance(node, Literal) else ""
