"""Reads an expression. Names, strings and plain lists of values are most of what people write, and need no grammar.

Measured in CPU time, on shapes of benchmarks/growth.py: with lists left to the grammar, 5,000 references on one line
take 1.3 times as long. With objects left to it, a block of 2,000 vars takes 1.2 times as long.
"""

from __future__ import annotations

import re
from collections import deque
from functools import lru_cache

from codemod.hcl.grammar import LONGEST_EXPRESSION, ExpressionParser, object_item
from codemod.hcl.nodes import Call, Literal, Node, Object, Ref, Source, Tuple
from codemod.hcl.scan import (
    MAX_DIGITS,
    NAME,
    NEXT_ITEM,
    HclError,
    check_characters,
    heredoc_end,
    skip,
    string_end,
    value_end,
)
from codemod.hcl.template import Dialect, Template

_DOTTED_NAME = re.compile(rf"\s*({NAME}(?:\.{NAME}){{0,50}})\s*")
PLAIN_TAG = r"\$\{[a-z]\w*+(?>\.[a-z]\w*+)*+\}"
_PLAIN_STRING = re.compile(rf'"(?>[^"\\$%]++|{PLAIN_TAG})*+"|<<(?>[^$%]++|[$%](?!\{{)|{PLAIN_TAG})*+')
_LIST_START = re.compile(r"(?:([a-z]\w*+)\(|\[)\s*+(?![#/]|for(?![\w-]))")
_AFTER_ELEMENT = re.compile(r"\s*+(?:,\s*+(?![#/])|(?=[])]))")
_KEYWORDS = {"true": "bool", "false": "bool", "null": "null"}
_BARE_KEY = re.compile(rf"{NAME}(?>\.[\w-]++)*+")  # only 0.11 takes dots, and as text


def parse_expression(source: Source, start: int, end: int) -> Node:
    text = source.text
    if dotted := _DOTTED_NAME.fullmatch(text, start, end):
        if dotted[1] in _KEYWORDS:
            return Literal(source, *dotted.span(1), _KEYWORDS[dotted[1]])
        ref = Ref(source, *dotted.span(1))
        ref.names = _names(dotted[1])
        ref.root = ref.names[0]
        return ref
    if text[start : start + 1].isdecimal() and text[start:end].isdecimal():
        if end - start <= MAX_DIGITS or source.path.endswith(".json"):  # there it is only data, and is copied
            return Literal(source, start, end, "number")
    try:
        if _is_string(text, start, end):
            return _string(source, start, end)
        if text.startswith("{", start):
            plain: Node | None = _plain_object(source, start, end)
        else:
            plain = _plain_list(source, start, end)
        if plain:
            return plain
        reader = ExpressionParser(source, start, end, _string)
        return reader.expression(reader.root).children[0]
    except HclError as error:
        error.source = source
        raise


@lru_cache(maxsize=1024)
def _names(dotted: str) -> tuple[str, ...]:
    """References that are spelled alike share them."""
    return tuple(dotted.split("."))


def check_expression(source: Source, start: int, end: int) -> None:
    """Raises what reading all of the expression would, without building its tree."""
    if _DOTTED_NAME.fullmatch(source.text, start, end):
        return
    is_string = _is_string(source.text, start, end)
    if not is_string and end - start > LONGEST_EXPRESSION:  # too long for the grammar, but it may be a plain list
        deque(parse_expression(source, start, end).walk(), maxlen=0)
        return
    for first, last in [(start, end)] if is_string else ExpressionParser(source, start, end, _string).strings.items():
        if not _PLAIN_STRING.fullmatch(source.text, first, last):
            deque(_string(source, first, last).walk(), maxlen=0)


def _is_string(text: str, start: int, end: int) -> bool:
    if text.startswith('"', start):
        return string_end(text, start) == end
    return text.startswith("<<", start) and heredoc_end(text, start) == end


def _string(source: Source, start: int, end: int) -> Template:
    return Template(source, start, end, "quoted" if source.text[start] == '"' else "heredoc", parse_expression)


def _plain_object(source: Source, start: int, end: int) -> Object | None:
    """An object whose keys are all bare names splits like a body."""
    text, position, items = source.text, start + 1, []
    while (found := NEXT_ITEM.match(text, position, end - 1)) and (name := found[1]):
        if not _BARE_KEY.fullmatch(name):
            return None
        check_characters(name, found.start(1))
        key, position = Literal(source, *found.span(1), "string"), value_end(text, found.end(), end - 1)
        items.append(object_item(key, parse_expression(source, found.end(), position)))
    return Object(source, start, end, items) if found and text[found.end() : end] == "}" else None


def _plain_list(source: Source, start: int, end: int) -> Call | Tuple | None:
    """A call or a tuple splits at its commas."""
    text, ranges = source.text, []
    opening = _LIST_START.match(text, start, end)
    if not opening or text[end - 1] != (")" if opening[1] else "]"):
        return None
    position = opening.end()
    while position < end - 1:
        if text[position] in ",)]" or text[(stop := value_end(text, position, end - 1)) - 1] == ".":
            return None
        ranges.append((position, stop))
        if (position := skip(_AFTER_ELEMENT, text, stop)) == stop < end - 1:
            return None
    nested = text.count("(", start, end) + text.count("[", start, end)  # each level scans these again
    source.count_tokens(len(ranges) + 1 + nested // 4, start)
    elements = [parse_expression(source, *found) for found in ranges]
    return Call(source, start, end, opening[1], elements) if opening[1] else Tuple(source, start, end, elements)


def parse_template(source: Source, dialect: Dialect, end: int) -> Template:
    return Template(source, 0, end, "file", parse_expression, dialect)
