"""Splits a body into attributes and blocks. A value is parsed only when someone asks for it."""

from __future__ import annotations

import re
import sys
from functools import lru_cache

from codemod.hcl.nodes import Attribute, Block, Source
from codemod.hcl.parser import parse_expression
from codemod.hcl.scan import (
    BETWEEN_ITEMS,
    NAME_PART,
    QUOTED_NAME,
    HclError,
    assignment,
    check_characters,
    check_size,
    closing_brace,
)

_LABEL = rf"{QUOTED_NAME}|{NAME_PART}++"
HEADER = re.compile(rf"((?:{_LABEL})(?>[ \t]*+(?:{_LABEL}|/\*.*?\*/))*+)\s*+\{{")
_WORD = re.compile(rf"/\*.*?\*/|({_LABEL})")


def read_block(source: Source, start: int) -> Block:
    text = source.text
    header = HEADER.match(text, start)
    if not header:
        unclosed = text.startswith("/*", start)
        raise HclError("unclosed comment" if unclosed else "expected a block", start, runs_on=unclosed)
    if not header[1].isascii():
        check_characters("".join(word for word in _WORD.findall(header[1]) if word[:1] != '"'), start)
    brace, words = header.end() - 1, _words(header[1])
    return Block(source, start, closing_brace(text, brace + 1) + 1, words, header.end(1), brace, read_items)


@lru_cache(maxsize=4096)
def _words(header: str) -> list[str]:
    return [sys.intern(word[1:-1] if word[0] == '"' else word) for word in _WORD.findall(header) if word]


def read_items(source: Source, position: int, end: int) -> list[Attribute | Block]:
    text = source.text
    items: list[Attribute | Block] = []
    try:
        while (gap := BETWEEN_ITEMS.match(text, position, end)) and (start := gap.end()) < end:
            if found := assignment(text, start, end):
                name, value_start, position = found
                items.append(Attribute(source, start, position, name.strip('"'), value_start, parse_expression))
            elif HEADER.match(text, start, end):
                items.append(read_block(source, start))
                position = items[-1].end
            else:
                raise HclError("syntax error", start)
    except HclError as error:
        error.source = source
        raise
    return items


def read_attributes(source: Source) -> dict[str, Attribute]:
    """The top-level attributes of a file such as terraform.tfvars."""
    check_size(source.text)
    return {item.name: item for item in read_items(source, 0, len(source.text)) if isinstance(item, Attribute)}
