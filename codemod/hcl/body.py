"""Splits a body into attributes and blocks. A value is parsed only when someone asks for it."""

from __future__ import annotations

import re
import sys
from functools import lru_cache

from codemod.hcl.nodes import Address, Attribute, Block, Source
from codemod.hcl.parser import parse_expression
from codemod.hcl.scan import (
    BETWEEN_ITEMS,
    NAME_PART,
    NEXT_ITEM,
    QUOTED_NAME,
    HclError,
    check_characters,
    check_size,
    closing_brace,
    value_end,
)

_LABEL = rf"{QUOTED_NAME}|{NAME_PART}++"
HEADER = rf"((?:{_LABEL})(?>[ \t]*+(?:{_LABEL}|/\*.*?\*/))*+)\s*+\{{"
NEXT_BLOCK = re.compile(rf"{BETWEEN_ITEMS}(?:{HEADER})?")
_WORD = re.compile(rf"/\*.*?\*/|({_LABEL})")


def read_block(source: Source, header: re.Match[str]) -> Block:
    """`header` is a match of NEXT_BLOCK."""
    text, (start, header_end), inside = source.text, header.span(1), header.end()
    if start < 0:
        unclosed = text.startswith("/*", inside)
        raise HclError("unclosed comment" if unclosed else "expected a block", inside, runs_on=unclosed)
    if not header[1].isascii():
        check_characters("".join(word for word in _WORD.findall(header[1]) if word[:1] != '"'), start)
    return Block(source, start, closing_brace(text, inside) + 1, _words(header[1]), header_end, inside - 1, read_items)


@lru_cache(maxsize=4096)
def _words(header: str) -> Address:
    return tuple([sys.intern(word[1:-1] if word[0] == '"' else word) for word in _WORD.findall(header) if word])


def read_items(source: Source, position: int, end: int) -> list[Attribute | Block]:
    text = source.text
    items: list[Attribute | Block] = []
    try:
        while (found := NEXT_ITEM.match(text, position, end)) and ((name := found[1]) or found.end() < end):
            if name:
                start, value_start = found.start(1), found.end()
                if not name.isascii() and name[0] != '"':
                    check_characters(name, start)
                position = value_end(text, value_start, end)
                items.append(Attribute(source, start, position, name.strip('"'), value_start, parse_expression))
            elif (header := NEXT_BLOCK.match(text, found.end(), end)) and header[1]:
                items.append(read_block(source, header))
                position = items[-1].end
            else:
                raise HclError("syntax error", found.end())
    except HclError as error:
        error.source = source
        raise
    return items


def read_attributes(source: Source) -> dict[str, Attribute]:
    """The top-level attributes of a file such as terraform.tfvars."""
    check_size(source.text)
    return {item.name: item for item in read_items(source, 0, len(source.text)) if isinstance(item, Attribute)}
