"""Indents, spaces and aligns code the way `terraform fmt` does."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from itertools import groupby

from codemod.hcl.scan import COMMENT, closing_brace, heredoc_end, string_end

# A token is (kind, text). Punctuation is its own kind; "text" is literal text with its quotes or markers.
Token = tuple[str, str]

_TOKEN = re.compile(
    rf"[ \t]*+(?:(?P<newline>\r?\n)|(?P<comment>{COMMENT})|(?P<number>\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)"
    r'|(?P<name>\w[\w-]*)|(?P<string>"|<<)|(?P<other>[=!<>]=|&&|\|\||=>|::|\.\.\.|(?s:.)))'
)
_TAG_OPENING = re.compile(r"\$\$\{|%%\{|([$%]\{~?)")
_NESTING = {"{": 1, "[": 1, "(": 1, "tag": 1, "}": -1, "]": -1, ")": -1, "end tag": -1}
_BEFORE_NEGATION = frozenset(
    ["", "(", "{", "[", "=", ":", ",", "?", "+", "*", "/", "%", "-", "==", "!=", ">", ">=", "<", "<=", "&&", "||", "!"]
)


def _tokenize(code: str, position: int, end: int, tokens: list[Token]) -> None:
    while found := _TOKEN.match(code, position, end):
        kind = found.lastgroup or ""
        text, position = found[kind], found.end()
        if kind == "string":
            start = found.start(kind)
            position = (string_end if text == '"' else heredoc_end)(code, start)
            _tokenize_template(code, start, position, tokens)
        elif kind == "comment" and text.endswith("\r") and code.startswith("\n", position):
            tokens.append((kind, text[:-1]))
            position -= 1
        else:
            tokens.append((text if kind == "other" else kind, text))


def _tokenize_template(code: str, start: int, end: int, tokens: list[Token]) -> None:
    kind, position = "string", start
    while opening := _TAG_OPENING.search(code, position, end):
        position = opening.end()
        if opening[1]:
            close = closing_brace(code, position)
            last = close - (code[close - 1] == "~")
            tokens += [(kind, code[start : opening.start()]), ("tag", opening[1])]
            _tokenize(code, position, last, tokens)
            tokens.append(("end tag", code[last : close + 1]))
            kind, start, position = "text", close + 1, close + 1
    tokens.append((kind, code[start:end]))


def _spaced(before: str, token: Token, after: str) -> bool:
    kind = token[0]
    if (kind == "name" and after in ("(", "::")) or kind in (".", "::") or after in (".", ",", "..."):
        return False
    if kind == ",":
        return True
    if after in ("text", "tag"):
        return False
    if token == ("name", "in") and before == "name":
        return True
    if kind == "!" or (after == "[" and (kind in ("name", "number") or _NESTING.get(kind) == -1)):
        return False
    if kind == "-":
        return before not in _BEFORE_NEGATION
    if kind == "{" or after == "}":
        return (kind, after) != ("{", "}")
    if (kind, after) in (("tag", "{"), ("}", "end tag")):
        return True
    return _NESTING.get(kind) != 1 and _NESTING.get(after) != -1


def _join(tokens: list[Token]) -> str:
    pieces, before = [], ""
    for index, token in enumerate(tokens):
        pieces.append(token[1])
        if index + 1 < len(tokens) and _spaced(before, token, tokens[index + 1][0]):
            pieces.append(" ")
        before = token[0]
    return "".join(pieces)


def _net_nesting(tokens: list[Token]) -> int:
    return sum([_NESTING.get(kind, 0) for kind, _ in tokens])


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(not unicodedata.combining(char) for char in text)


class _Line:
    """A line as the three columns that get aligned."""

    def __init__(self, tokens: list[Token], ending: str, indents: list[int]) -> None:
        self.ending, self.assignment, self.comment = ending, "", ""
        if len(tokens) > 1 and tokens[-1][0] == "comment" and not (ending and tokens[-1][1].startswith("/*")):
            self.comment = tokens.pop()[1]
        change = _net_nesting(tokens)
        closed = -change
        while closed > 0 and indents:
            closed -= indents.pop()
            if closed < 0:
                indents.append(-closed)
        indent = "  " * len(indents) if tokens else ""
        if change > 0:
            indents.append(change)
        if ("=", "=") in tokens[1:]:
            equals = tokens.index(("=", "="), 1)
            if _net_nesting(tokens[equals:]) == 0:
                tokens, self.assignment = tokens[:equals], _join(tokens[equals:])
        self.code = indent + _join(tokens)


def _align(lines: list[_Line], column: Callable[[_Line], str]) -> None:
    for has_column, run in groupby(lines, lambda line: bool(column(line))):
        if has_column:
            chain = list(run)
            width = max(_width(line.code) for line in chain)
            for line in chain:
                line.code += " " * (width - _width(line.code) + 1) + column(line)


def lay_out(code: str) -> str:
    """Whole top-level blocks, formatted. Only spaces and tabs between tokens change."""
    tokens: list[Token] = []
    _tokenize(code, 0, len(code), tokens)
    lines: list[_Line] = []
    indents: list[int] = []
    start = 0
    for index, (kind, text) in enumerate([*tokens, ("newline", "")]):
        if kind == "newline":
            lines.append(_Line(tokens[start:index], text, indents))
            start = index + 1
    _align(lines, lambda line: line.assignment)
    _align(lines, lambda line: line.comment)
    return "".join(line.code + line.ending for line in lines)
