"""Indents, spaces and aligns code the way `terraform fmt` does."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import groupby, takewhile

from codemod.hcl.scan import COMMENT, NAME_PART, closing_brace, heredoc_end, string_end

# A token is (kind, text). Punctuation is its own kind; "text" is literal text with its quotes or markers.
Token = tuple[str, str]

_TOKEN = re.compile(
    rf"[ \t]*+(?:(?P<newline>\r?\n)|(?P<comment>{COMMENT})|(?P<number>\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)"
    rf'|(?P<name>\w{NAME_PART}*)|(?P<string>"|<<)|(?P<other>[=!<>]=|&&|\|\||=>|::|\.\.\.|(?s:.)))'
)
_TAG_OPENING = re.compile(r"\$\$\{|%%\{|\$\{[\w.]*+\}|([$%]\{~?)")  # a bare reference has nothing to lay out
_FLAG_HALF = "[\U0001f1e6-\U0001f1ff]"
# A skin tone, a zero-width joiner with the emoji that it ties on, or the first half of a flag.
_JOINED = f"[\U0001f3fb-\U0001f3ff\u200c]|\u200d[\u2190-\U0001faff]?|{_FLAG_HALF}(?={_FLAG_HALF})"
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
    kind, position = "string" if code[start] == '"' else "heredoc", start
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


def all_comments(code: str) -> list[str]:
    """Also those inside the `${ }` of a string."""
    tokens: list[Token] = []
    _tokenize(code, 0, len(code), tokens)
    return [text for kind, text in tokens if kind == "comment"]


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


def _net_nesting(tokens: Iterable[Token]) -> int:
    return sum([_NESTING.get(kind, 0) for kind, _ in tokens])


def _width(text: str) -> int:
    """In characters as a reader counts them: accents, vowel signs and the parts of an emoji add nothing."""
    text = text.replace("\r\n", "\n")
    if text.isascii():
        return len(text)
    import unicodedata

    return sum(unicodedata.category(char)[0] != "M" for char in re.sub(_JOINED, "", text))


class _Line:
    """A line as the three columns that get aligned."""

    def __init__(self, tokens: list[Token], ending: str, indents: list[int]) -> None:
        self.ending, self.comment = ending, ""
        if len(tokens) > 1 and tokens[-1][0] == "comment" and not (ending and tokens[-1][1].startswith("/*")):
            self.comment = tokens.pop()[1]
        assignment: list[Token] = []
        if ("=", "=") in tokens[1:]:
            equals = tokens.index(("=", "="), 1)
            if _net_nesting(tokens[equals:]) == 0:
                tokens, assignment = tokens[:equals], tokens[equals:]
        change = _net_nesting(takewhile(lambda token: token[0] != "heredoc", tokens))
        closed = -change
        while closed > 0 and indents:
            closed -= indents.pop()
            if closed < 0:
                indents.append(-closed)
        indent = "  " * len(indents) if tokens else ""
        if change > 0:
            indents.append(change)
        self.code, self.assignment = indent + _join(tokens), _join(assignment)


def _align(lines: list[_Line], column: Callable[[_Line], str]) -> None:
    for has_column, run in groupby(lines, lambda line: bool(column(line))):
        if has_column:
            chain = list(run)
            width = max(_width(line.code) for line in chain)
            for line in chain:
                line.code += " " * (width - _width(line.code) + 1) + column(line)


@lru_cache(maxsize=256)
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
    text = "".join(line.code + line.ending for line in lines)
    return text.rstrip(" ") + code[len(code.rstrip(" ")) :]  # fmt leaves the spaces that end a file
