"""Finds where strings, heredocs, comments and braces end, without parsing.

Measured: 40 MB/s against tree-sitter's 4, so only the blocks that a decision needs get parsed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from codemod.hcl.nodes import Node

MAX_NESTING = 200
MAX_DIGITS = 400  # Terraform keeps 154
MAX_LENGTH = 16 << 20
MAX_TOKENS = 1_500_000  # in the expressions of one file that are parsed
MAX_PIECES = 400_000  # lines, commas and braces: the memory of a syntax tree goes with these, not with the bytes
# A group that repeats possessively must be atomic, `(?>...)*+`: before 3.11.5, Python matches any other wrongly.
NAME = r"[^\W\d][\w-]*"  # the usual names; is_name knows all
# \w lacks the vowel signs of Hindi or Thai, and listing them is slow to compile. This takes symbols too.
NAME_PART = r"[^\s\0-,./:-@[-^`{-\xa9]"
QUOTED_NAME = r'"(?>[^"\\\n]++|\\.)*+"'
COMMENT = r"#[^\n]*+|//[^\n]*+|/\*(?s:.*?)\*/"
GAP = rf"(?>\s|{COMMENT})*+"
BETWEEN_ITEMS = rf"(?>[ \t\r\n,\ufeff]++|{COMMENT})*+"  # 0.11 allows a comma after an attribute

_STRING_TEXT = r'(?>[^"\\$%\n]++|\\.|\$\$\{|%%\{|[$%](?!\{)|\$\{[^"{}#/<]*+\})*+'
_TO_STRING_STOP = re.compile(_STRING_TEXT)
_TO_BRACE = re.compile(rf'(?>[^"{{}}#/<]++|"{_STRING_TEXT}"|{COMMENT}|/(?!\*)|<(?!<))*+')
# Up to the next item, and if that is `name = value`, up to its value.
NEXT_ITEM = re.compile(
    rf"{BETWEEN_ITEMS}(?:((?>{NAME_PART}++|\.)++|{QUOTED_NAME})(?>[ \t]++|/\*.*?\*/)*+=(?![=>])(?>\s++|{COMMENT})*+)?"
)
# In a value: what is skipped, then the character that needs a closer look. 0.11 allows `a = "b" c = "d"`.
_TO_VALUE_STOP = re.compile(
    rf'(?>[^][(){{}}"#/<,\s]++|"{_STRING_TEXT}"|[ \t\r]++(?=[^\s,#/])(?![\w.-]+ *= )|/(?![/*])|<(?!<))*+'
)
_TO_BRACKET = re.compile(rf'(?>[^][(){{}}"#/<]++|"{_STRING_TEXT}"|{COMMENT}|/(?!\*)|<(?!<))*+')
_VALUE_GOES_ON = re.compile(r"(?>[ \t]|/\*(?s:.*?)\*/)*+(?=[^\s,#/]|/[^/*])(?![\w.-]+ *= )")
_OPAQUE_START = re.compile(rf'"|<<|{COMMENT}')
HEREDOC_START = re.compile(rf"<<(-?)({NAME_PART}+)\r?\n")
_HEREDOC_STOP = re.compile(rf"\$\$\{{|%%\{{|([$%]\{{)|\n[ \t]*+({NAME_PART}++)(?=[ \t\r]*+(?:\n|\Z))")


class HclError(Exception):
    """Code that cannot be read. `source` is filled in by whoever knows the file."""

    def __init__(self, message: str, position: int, *, runs_on: bool = False) -> None:
        super().__init__(message)
        self.position = position
        self.runs_on = runs_on  # nothing after it can be trusted to be code
        self.source: object = None

    @classmethod
    def at(cls, node: Node, message: str) -> HclError:
        error = cls(message, node.start)
        error.source = node.source
        return error


def is_name(text: str) -> bool:
    return text[:1] != "-" and text.replace("-", "_").isidentifier()


def check_characters(code: str, start: int) -> None:
    """Rejects symbols in code outside strings and comments, where only a name may leave ASCII."""
    if code.isascii():
        return
    for index, char in enumerate(code):
        if not char.isascii() and not is_name(f"a{char}"):  # such as a no-break space
            raise HclError(f"the character U+{ord(char):04X} outside a string", start + index)


def check_size(text: str) -> None:
    if len(text) > MAX_LENGTH:
        raise HclError(f"larger than the limit of {MAX_LENGTH >> 20} MB", 0)
    if len(text) > MAX_PIECES and sum(map(text.count, "\n,{")) > MAX_PIECES:
        raise HclError(f"more than the limit of {MAX_PIECES:,} lines, commas and opening braces", 0)


def too_deep(position: int) -> HclError:
    return HclError(f"nested deeper than the limit of {MAX_NESTING}", position, runs_on=True)


def closing_brace(text: str, position: int, depth: int = 1) -> int:
    """The index of the `}` that closes the brace just before `position`."""
    start, outer = position, depth
    while True:
        if depth > MAX_NESTING:
            raise too_deep(position)
        position = _TO_BRACE.match(text, position).end()  # type: ignore[union-attr]
        char = text[position : position + 1]
        if char == "}":
            if depth == outer:
                return position
            depth, position = depth - 1, position + 1
        elif char == "{":
            depth, position = depth + 1, position + 1
        elif char == '"':
            position = string_end(text, position, depth)
        elif char == "<":
            position = heredoc_end(text, position, depth)
        elif char == "/":
            raise HclError("unclosed comment", position, runs_on=True)
        else:
            raise HclError("unclosed brace", start - 1)


def value_end(text: str, start: int, limit: int) -> int:
    """A value ends at a comma, a line end or a closing bracket that lies outside its own brackets."""
    position = start
    brackets: list[int] = []
    while True:
        skipped = (_TO_BRACKET if brackets else _TO_VALUE_STOP).match(text, position, limit)
        position = skipped.end() if skipped else position
        char = text[position] if position < limit else "}"
        if char == '"':
            position = string_end(text, position)
        elif char == "{":
            position = closing_brace(text, position + 1) + 1
        elif char in "([":
            brackets.append(position)
            position += 1
            if len(brackets) > MAX_NESTING:
                raise too_deep(position)
        elif char == "<":
            position = heredoc_end(text, position)
        elif brackets and char in ")]":
            brackets.pop()
            position += 1
        elif brackets:
            raise HclError("unclosed bracket", brackets[-1])
        elif char in " \t/" and (more := _VALUE_GOES_ON.match(text, position, limit)) and more.end() > position:
            position = more.end()
        elif position == start:
            raise HclError("expected a value", position)
        else:
            return position


def string_end(text: str, start: int, depth: int = 0) -> int:
    position = start + 1
    while True:
        position = skip(_TO_STRING_STOP, text, position)
        if text.startswith('"', position):
            return position + 1
        if text.startswith(("${", "%{"), position):
            position = closing_brace(text, position + 2, depth + 1) + 1
        elif text[start - 1] == "(" and position < len(text):
            position += 1  # 0.11 lets a function's string argument span lines
        else:
            raise HclError("unclosed string", start)


def heredoc_end(text: str, start: int, depth: int = 0) -> int:
    """The index just after the closing marker."""
    opening = HEREDOC_START.match(text, start)
    if not opening:
        raise HclError("'<<' does not start a heredoc", start)
    marker, position = opening[2], opening.end() - 1
    while (stop := _HEREDOC_STOP.search(text, position)) and stop[2] != marker:
        position = closing_brace(text, stop.end(), depth + 1) + 1 if stop[1] else stop.end()
    end = stop.end() if stop else len(text)
    if not stop or text.find(f"= <<{marker}", opening.end(), end) >= 0:
        # 0.11 also ends a heredoc at a line that merely ends with the marker.
        early = re.compile(rf"(?<![<\s-]){marker}(?=\r?\n)").search(text, opening.end(), end)
        if early:
            return early.end()
    if not stop:
        raise HclError(f"unclosed heredoc: no line holds only {marker}", start, runs_on=True)
    return end


def opaque_ranges(text: str, start: int, end: int) -> Iterator[tuple[int, int, bool]]:
    """Each outermost string, heredoc or comment: its start, its end, and whether it is a comment."""
    while found := _OPAQUE_START.search(text, start, end):
        first = found.start()
        if found[0] == '"':
            start = string_end(text, first)
        elif found[0] == "<<":
            start = heredoc_end(text, first)
        else:
            start = found.end()
        yield first, start, text[first] in "#/"


def comments(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """The comments outside strings, without their line ends."""
    found = opaque_ranges(text, start, end)
    return [(first, last - (text[last - 1] == "\r")) for first, last, is_comment in found if is_comment]


def skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position
