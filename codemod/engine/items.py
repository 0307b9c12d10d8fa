"""Edits that add or remove one item of a block, object or list, and leave the lines around it tidy."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence

from codemod.engine.edits import Edit
from codemod.hcl.file import HclFile
from codemod.hcl.nodes import Block, Node, Source
from codemod.hcl.scan import COMMENT, comments, skip

_INLINE_COMMENTS = r"(?>[ \t]*+/\*(?s:.*?)\*/)*+"
_OWN_COMMA = re.compile(rf"({_INLINE_COMMENTS})[ \t]*,")
_SEPARATOR = re.compile(r"[ \t]*,?[ \t]*")
_WHAT_FOLLOWS = re.compile(r"([ \t]*)(?:(?P<line_end>\r?\n|\Z)|(?P<closing>\}))?")
_TO_NEXT_LINE = re.compile(rf"(?>[ \t\r]++|{COMMENT})*+\n")
_COMMENT_LINE = re.compile(r"[ \t]*((?:#|//)(?>(?!\*/)[^\r\n])*+)\r?\n")
_BLANK_LINES = re.compile(r"(?:[ \t]*\r?\n)*")
_PARAGRAPH_END = re.compile(r"(?:[ \t]*\r?\n){2,}")


def _line_start(node: Node) -> int:
    start = node.source.text.rfind("\n", 0, node.start) + 1
    return 1 if start == 0 and node.source.text.startswith("\ufeff") else start


def indentation(node: Node) -> str:
    line = node.source.text[_line_start(node) : node.start]
    return line[: len(line) - len(line.lstrip())]


def comments_in(node: Node, without: Container[str] = ()) -> list[str]:
    found = (node.source.text[start:end] for start, end in comments(node.source.text, node.start, node.end))
    return [comment for comment in found if comment.rstrip() not in without]


def comments_above(node: Node) -> list[Node]:
    """The lines of comment that lead up to an item, without a file's header."""
    found: list[Node] = []
    text, end = node.source.text, _line_start(node)
    while end:
        start = text.rfind("\n", 0, end - 1) + 1
        line = _COMMENT_LINE.fullmatch(text, start, end)
        if not line:
            return found
        found.append(Node(node.source, *line.span(1)))
        found[-1].parent = node.parent
        end = start
    return []


def _blank_lines_before(text: str, position: int) -> int:
    """Where the blank lines that end at `position` start."""
    while position:
        previous = text.rfind("\n", 0, position - 1) + 1
        if text[previous:position].strip():
            break
        position = previous
    return position


def next_line(source: Source, position: int) -> int | None:
    """Where the next line starts, past any comments. None if code comes first."""
    found = _TO_NEXT_LINE.match(source.text, position)
    return found.end() if found else None


def _runs(nodes: Sequence[Node]) -> list[list[Node]]:
    """The nodes in order, with neighbours on one line together."""
    runs: list[list[Node]] = []
    for node in sorted(set(nodes), key=lambda node: (node.source.path, node.start)):
        last = runs[-1][-1] if runs else None
        if last and last.source is node.source and _SEPARATOR.fullmatch(node.source.text, last.end, node.start):
            runs[-1].append(node)
        else:
            runs.append([node])
    return runs


def remove(nodes: Sequence[Node], *, keep_comments: bool = True, obsolete: Container[str] = ()) -> list[Edit]:
    """Removes items, each with its comma, and its line if it has one to itself. Comments inside them stay as lines."""
    edits: list[Edit] = []
    for run in _runs(nodes):
        source, text, start, end = run[0].source, run[0].source.text, run[0].start, run[-1].end
        line_start, margin = _line_start(run[0]), indentation(run[0])
        inside = [comment for node in run for comment in comments_in(node, obsolete)] if keep_comments else []
        kept = "".join(f"{margin}{comment}\n" for comment in inside)
        comma = _OWN_COMMA.match(text, end)
        if comma and comma[1]:
            edits.append(Edit(source, comma.end(1), comma.end()))
        elif comma:
            end = comma.end()
        follows, before = _WHAT_FOLLOWS.match(text, end), text[line_start:start].rstrip()
        assert follows
        if follows.lastgroup == "line_end" and not before:
            start, end = line_start, follows.end()
            if not kept:
                if edits and edits[-1].source is source and edits[-1].end >= start and not edits[-1].pieces:
                    start = edits.pop().start
                start, end = _with_blank_lines(text, start, end)
            edits.append(Edit(source, start, end, (kept,) if kept else ()))
            continue
        if not follows.lastgroup:
            end = follows.end()
        elif before and not kept:  # the space after it is left, since `append` may need it
            start = line_start + len(before if comma or follows.lastgroup == "line_end" else before.removesuffix(","))
        edits.append(Edit(source, start, end, (kept.lstrip() + margin,) if kept else ()))
    return edits


def _with_blank_lines(text: str, start: int, end: int) -> tuple[int, int]:
    """Widens a range of lines so that it leaves no doubled, leading or trailing blank line of its own making."""
    after, before = skip(_BLANK_LINES, text, end), _blank_lines_before(text, start)
    if after == len(text):
        return before, after
    if text[after : after + 200].lstrip(" \t").startswith("}"):
        return before, end  # `append` adds its lines at `end`
    preceding = text[max(0, before - 200) : before]
    is_first = not preceding.strip("\ufeff") or preceding.rstrip().endswith("{")
    return start, after if is_first or before < start else end


def append(block: Block, code: str) -> list[Edit]:
    """Adds lines at the end of a block. Each two spaces that start a line of `code` are one level."""
    source, outer = block.source, indentation(block)
    items, opening = block.children, block.brace + 1
    is_one_line = next_line(source, opening) is None
    inner = indentation(items[0]) if items and not is_one_line else outer + "  "
    level = inner[len(outer) :] or "  "
    lines = (code if items else code.lstrip("\n")).split("\n")
    added = "".join(f"{inner}{level * _levels(line)}{line.lstrip()}\n" if line else "\n" for line in lines)
    edits = []
    if items and is_one_line:
        edits.append(Edit(source, opening, skip(_SEPARATOR, source.text, opening), (f"\n{inner}",)))
    last = block.start + len(block.text[:-1].rstrip())
    if start := next_line(source, last):
        return [*edits, Edit(source, start, start, (added,))]
    return [*edits, Edit(source, last, block.end - 1, (f"\n{added}{outer}",))]


def _levels(line: str) -> int:
    return (len(line) - len(line.lstrip())) // 2


def extend_list(items: Node, entries: Sequence[str]) -> Edit:
    source = items.source
    if not items.children:
        return Edit(source, items.start + 1, items.start + 1, (", ".join(entries),))
    first = items.children[0]
    start = next_line(source, items.start + 1)
    if start is None:
        return Edit(source, items.children[-1].end, items.children[-1].end, ("".join(f", {e}" for e in entries),))
    # At the front, since the last entry may have a comment and no comma.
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
