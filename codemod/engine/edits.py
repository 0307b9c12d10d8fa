"""Edits as ranges of a file, and the text they make. Everything outside an edit is kept."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from codemod.engine import placement
from codemod.hcl.file import HclFile
from codemod.hcl.layout import all_comments, lay_out
from codemod.hcl.nodes import Address, Block, Item, Node, Source
from codemod.hcl.scan import COMMENT
from codemod.hcl.template import Tag, Text

_BARE_NEWLINE = r"(?<!\r)\n"
_MAY_BE_COMMENT = re.compile(COMMENT)
_COMMENT_AFTER_BRACE = re.compile(r"\} +(?:#|//)")  # a search skips to plain text at the start quickly
_COMMENT_AFTER_BLOCK = r"(?m)(?:^(?:\S.*)?\}|\*/) +(?:#|//)"
_COMMENT_OR_LINE_END = re.compile(r"#|//|/\*|\n|\Z")


class Span(NamedTuple):
    """Existing text that a replacement keeps. Edits inside it still apply."""

    source: Source
    start: int
    end: int


class Link(NamedTuple):
    """A block's address, as it is once the other rewrites are known."""

    address: Address


class LineEnd:
    """Follows a heredoc, whose closing marker must end its line."""


class _Boundary(str):
    """Marks an end of a new expression that has operators or the like around it. It writes nothing."""

    parenthesis: str

    @classmethod
    def of(cls, parenthesis: str) -> _Boundary:
        boundary = cls()
        boundary.parenthesis = parenthesis
        return boundary


LINE_END = LineEnd()
_OPEN, _CLOSE = _Boundary.of("("), _Boundary.of(")")
Piece = str | Span | Link | LineEnd
Code = list[Piece]
Renames = Mapping[tuple[str, Address], str]  # by module folder and old address


class Edit(NamedTuple):
    source: Source
    start: int
    end: int
    pieces: tuple[Piece, ...] = ()
    module: str = ""  # where its links are looked up
    is_block: bool = False  # whole top-level blocks, laid out afresh

    @classmethod
    def replacing(cls, node: Node, *pieces: Piece) -> Edit:
        """Replaces a whole node. An expression gets what it needs to stand in the old one's place."""
        edit = cls(node.source, node.start, node.end, pieces)
        return in_place(node, [edit])[0] if pieces and not isinstance(node, Block | Item | Tag | Text) else edit


class Overlap(Exception):
    """Two edits disagree about the same text."""


def in_newline_of(source: Source, text: str) -> str:
    return text if source.newline == "\n" else re.sub(_BARE_NEWLINE, "\r\n", text)


def splice(source: Source, start: int, end: int, edits: Iterable[Edit]) -> Code:
    """A range of text with the edits that lie in it. Of two that nest, the outer one counts."""
    inside = (edit for edit in edits if edit.source is source and start <= edit.start and edit.end <= end)
    pieces: Code = []
    for edit in sorted(inside, key=lambda edit: (edit.start, edit.start != edit.end, -edit.end)):
        if edit.start >= start:
            pieces += [Span(source, start, edit.start), *edit.pieces]
            start = edit.end
    return [*pieces, Span(source, start, end)]


def in_place(expression: Node, edits: list[Edit]) -> list[Edit]:
    """Edits that together rewrite one expression, fitted to where it stands. Every new expression comes through here.

    They stay separate, so that other edits can apply to the text between them.
    """
    if placement.is_delimited(expression):
        return edits
    source, start, end = expression.source, expression.start, expression.end
    before, after = placement.padding(expression, plain_text(splice(source, start, end, edits)))
    edits = sorted(edits, key=lambda edit: edit.start)
    if edits[-1].end < end:
        edits.append(Edit(source, end - 1, end, (source.text[end - 1],)))
    edits[0] = edits[0]._replace(pieces=(before, _OPEN, *edits[0].pieces))
    edits[-1] = edits[-1]._replace(pieces=(*edits[-1].pieces, _CLOSE, after))
    return edits


def replacing_start(expression: Node, end: int, *pieces: Piece) -> list[Edit]:
    """Replaces an expression up to `end`, and keeps the `.name` and `[key]` after that."""
    if end < expression.end and not placement.can_take_steps(plain_text(pieces)):
        pieces = ("(", *pieces, ")")
    return in_place(expression, [Edit(expression.source, expression.start, end, pieces)])


def plain_text(pieces: Iterable[Piece]) -> str:
    """The pieces without any edits inside them: for text that no other rewrite touches, or for measuring."""
    return "".join(
        p.source.text[p.start : p.end] if isinstance(p, Span) else p if isinstance(p, str) else "" for p in pieces
    )


class Patch:
    def __init__(self, edits: Iterable[Edit], renames: Renames, obsolete_comments: Container[str] = ()) -> None:
        self.renames, self.obsolete_comments = renames, obsolete_comments
        self._groups = False
        self.by_source: dict[Source, list[Edit]] = {}
        for edit in {edit[:4]: edit for edit in edits}.values():
            self.by_source.setdefault(edit.source, []).append(edit)
        for found in self.by_source.values():
            found.sort(key=lambda edit: (edit.start, edit.start != edit.end, -edit.end))

    def address(self, module: str, address: Address) -> str:
        return self.renames.get((module, address)) or ".".join(address)

    def _outermost(self, span: Span) -> list[Edit]:
        edits = self.by_source.get(span.source, [])
        found: list[Edit] = []
        for index in range(bisect_left(edits, span.start, key=lambda edit: edit.start), len(edits)):
            edit = edits[index]
            if edit.start > span.end:
                break
            if edit.start == span.end < edit.end:
                continue
            last = found[-1] if found else None
            if edit.end > span.end or (
                last and edit.start < last.end and (edit.end > last.end or edit[:3] == last[:3])
            ):
                raise Overlap(f"{span.source.path}:{span.source.line(edit.start)}")
            if last is None or edit.start >= last.end:
                found.append(edit)
        return found

    def _render(self, edit: Edit) -> str:
        texts: list[str] = []
        needs_line_end = False
        for piece in edit.pieces:
            if isinstance(piece, LineEnd):
                needs_line_end = True
                continue
            if isinstance(piece, Span):
                text = self._apply(piece, self._outermost(piece)) if piece.start < piece.end else ""
            elif isinstance(piece, Link):
                text = self.address(edit.module, piece.address)
            elif self._groups and isinstance(piece, _Boundary):
                text = piece.parenthesis
            else:
                text = in_newline_of(edit.source, piece)
            if text and needs_line_end:
                texts.append("" if text.lstrip(" \t").startswith(("\n", "\r\n")) else edit.source.newline)
                needs_line_end = False
            texts.append(text)
        if edit.is_block and not self._groups:
            return self._with_lost_comments(edit.source, edit.start, edit.end, lay_out("".join(texts)))
        return "".join(texts)

    def _apply(self, span: Span, edits: Sequence[Edit]) -> str:
        text, position, texts = span.source.text, span.start, []
        for edit in edits:
            texts += [text[position : edit.start], self._render(edit)]
            position = edit.end
        return "".join(texts) + text[position : span.end]

    def grouped_text(self, source: Source) -> str | None:
        """The new text with parentheses around each new expression that its place could misread, if it has one."""
        if not any(piece is _OPEN for edit in self.by_source[source] for piece in edit.pieces):
            return None
        whole = Span(source, 0, len(source.text))
        self._groups = True
        try:
            return self._apply(whole, self._outermost(whole))
        finally:
            self._groups = False

    def text(self, source: Source) -> str:
        whole = Span(source, 0, len(source.text))
        edits = self._outermost(whole)
        if not isinstance(source, HclFile):
            return self._apply(whole, edits)
        texts, position = [], 0
        for block, run in groupby(edits, lambda edit: _block_around(source, edit)):
            group = list(run)
            start, end = (block.start, block.end) if block else (group[0].start, group[-1].end)
            new = self._apply(Span(source, start, end), group)
            if block and _may_move_neighbours(group) and (aligned := lay_out(new)) != new:
                new = aligned if lay_out(block.text) == block.text else new
            texts += [source.text[position:start], self._with_lost_comments(source, start, end, new) if block else new]
            position = end
        new = "".join(texts) + source.text[position:]
        # A comment after a block lines up with those on the lines around it, so the block alone does not settle it.
        if (
            (_COMMENT_AFTER_BRACE.search(source.text) or "*/ " in source.text)
            and re.search(_COMMENT_AFTER_BLOCK, source.text)
            and not source.damage
            and lay_out(source.text) == source.text
        ):
            return lay_out(new)
        return new

    def _with_lost_comments(self, source: Source, start: int, end: int, new: str) -> str:
        """A block's new text, under each comment whose place is gone, such as one in the middle of a reference."""
        old = source.text[start:end]
        if not (comments := _MAY_BE_COMMENT.findall(old)) or set(comments) <= set(_MAY_BE_COMMENT.findall(new)):
            return new
        kept = set(all_comments(new))
        lost = (text for text in all_comments(old) if text not in kept and text.rstrip() not in self.obsolete_comments)
        return "".join(comment + source.newline for comment in lost) + new


def _block_around(file: HclFile, edit: Edit) -> Block | None:
    index = bisect_left(file.blocks, edit.start, key=lambda block: block.end)
    block = file.blocks[index] if index < len(file.blocks) else None
    is_inside = block and block.start <= edit.start < block.end and edit.end <= block.end and not edit.is_block
    return block if is_inside and block and (edit.start, edit.end) != (block.start, block.end) else None


def _may_move_neighbours(edits: Sequence[Edit]) -> bool:
    searched = -1  # up to here the line is known to have no comment
    for edit in edits:
        text, new = edit.source.text, plain_text(edit.pieces)
        changes_lines = "\n" in text[edit.start : edit.end] or "\n" in new
        changes_spacing = not edit.pieces or new.startswith("[")
        if changes_lines or (changes_spacing and text[edit.start] != "."):
            return True
        if edit.end > searched and (stop := _COMMENT_OR_LINE_END.search(text, edit.end)):
            if stop[0].strip():
                return True
            searched = stop.start()
    return False
