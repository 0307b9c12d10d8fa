"""Edits that add or remove one item of a block, object or list, and leave the lines around it tidy."""

from __future__ import annotations

import re
from collections.abc import Sequence

from codemod.edits import Edit
from codemod.hcl.file import HclFile
from codemod.hcl.nodes import Block, Node
from codemod.hcl.scan import COMMENT, comments

_REST_OF_LINE = re.compile(rf"[ \t]*,?[ \t]*({COMMENT})?(\r?\n|\Z)?")
_BLANK_LINES = re.compile(r"(?:[ \t]*\r?\n)*")
_PARAGRAPH_END = re.compile(r"(?:[ \t]*\r?\n){2,}")


def _line_start(node: Node) -> int:
    start = node.source.text.rfind("\n", 0, node.start) + 1
    return start + (start == 0 and node.source.text.startswith("\ufeff"))


def indentation(node: Node) -> str:
    line = node.source.text[_line_start(node) : node.start]
    return line[: len(line) - len(line.lstrip())]


def comments_in(node: Node) -> list[str]:
    return [node.source.text[start:end] for start, end in comments(node.source.text, node.start, node.end)]


def _blank_lines_before(text: str, position: int) -> int:
    """Where the blank lines that end at `position` start."""
    while position:
        previous = text.rfind("\n", 0, position - 1) + 1
        if text[previous:position].strip():
            break
        position = previous
    return position


def remove(nodes: Sequence[Node], *, keep_comments: bool = True) -> list[Edit]:
    """Removes items, each with its line if it has one to itself. Comments inside them stay as lines."""
    edits: list[Edit] = []
    for node in sorted(set(nodes), key=lambda node: (node.source.path, node.start)):
        text, start = node.source.text, _line_start(node)
        rest = _REST_OF_LINE.match(text, node.end)
        assert rest
        inside = comments_in(node) if keep_comments else []
        kept = "".join(f"{indentation(node)}{comment}\n" for comment in inside)
        if text[start : node.start].strip() or rest[2] is None or rest[1]:
            end = rest.start(1) if rest[1] else rest.start(2) if rest[2] is not None else rest.end()
            edits.append(Edit(node.source, node.start, end, (kept.lstrip() + indentation(node),) if kept else ()))
            continue
        end = rest.end()
        if not kept:
            if edits and edits[-1].source is node.source and edits[-1].end >= start and not edits[-1].pieces:
                start = edits.pop().start
            start, end = _with_blank_lines(text, start, end)
        edits.append(Edit(node.source, start, end, (kept,) if kept else ()))
    return edits


def _with_blank_lines(text: str, start: int, end: int) -> tuple[int, int]:
    """Widens a range of lines so that no doubled, leading or trailing blank line is left."""
    following = _BLANK_LINES.match(text, end)
    after, before = following.end() if following else end, _blank_lines_before(text, start)
    if after == len(text) or text[after : after + 200].lstrip(" \t").startswith("}"):
        return before, after
    is_first = not text[max(0, before - 200) : before].strip("\ufeff") or text[:before][-200:].rstrip().endswith("{")
    return start, after if is_first or before < start else end


def append(block: Block, code: str) -> list[Edit]:
    """Adds lines at the end of a block. Each two spaces that start a line of `code` are one level."""
    source, outer = block.source, indentation(block)
    items = block.children
    is_one_line = "\n" not in source.text[block.brace : items[0].start if items else block.end]
    inner = indentation(items[0]) if items and not is_one_line else outer + "  "
    level = inner[len(outer) :] or "  "
    lines = (code if items else code.lstrip("\n")).split("\n")
    added = "".join(f"{inner}{level * _levels(line)}{line.lstrip()}\n" if line else "\n" for line in lines)
    last = block.start + len(block.text[:-1].rstrip())
    edits = [Edit(source, block.brace + 1, items[0].start, (f"\n{inner}",))] if items and is_one_line else []
    if edits and source.text[block.brace + 1 : items[0].start].strip():
        edits = [Edit(source, block.brace + 1, block.brace + 1, (f"\n{inner}",))]
    line_end = source.text.find("\n", last, block.end)
    if line_end < 0:
        return [*edits, Edit(source, last, block.end - 1, (f"\n{added}{outer}",))]
    return [*edits, Edit(source, line_end + 1, line_end + 1, (added,))]


def _levels(line: str) -> int:
    return (len(line) - len(line.lstrip())) // 2


def extend_list(items: Node, entries: Sequence[str]) -> Edit:
    source = items.source
    if not items.children:
        return Edit(source, items.start + 1, items.start + 1, (", ".join(entries),))
    first = items.children[0]
    if "\n" not in source.text[items.start : first.start]:
        return Edit(source, items.children[-1].end, items.children[-1].end, ("".join(f", {e}" for e in entries),))
    # At the front, since the last entry may have a comment and no comma.
    start = source.text.index("\n", items.start) + 1
    return Edit(source, start, start, ("".join(f"{indentation(first)}{entry},\n" for entry in entries),))


def top_of(file: HclFile) -> int:
    """Where a first block belongs: after a licence or other header, before the comment on the first block."""
    text, start = file.text, int(file.text.startswith("\ufeff"))
    position = start
    for first, last in comments(text, start, file.blocks[0].start if file.blocks and not file.damage else start):
        if not text[position:first].strip() and (blank := _PARAGRAPH_END.match(text, last)):
            start = blank.end()
        position = last
    return start
