"""A configuration file: its top-level blocks, each parsed on first use, and what could not be read."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from codemod.hcl.body import HEADER, NEXT_BLOCK, read_block
from codemod.hcl.nodes import Attribute, Block, Source
from codemod.hcl.scan import NAME_PART, QUOTED_NAME, HclError, check_size
from codemod.lazy import cached_property

_CONFLICT = r"(?m)^(?:<{7}|>{7})(?: |\r?$)"
_START = attrgetter("start")


def decode(data: bytes) -> str:
    """Text from which `encode` gives the same bytes back, whatever they are."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def check_is_text(text: str) -> None:
    if "\0" in text:
        raise HclError("UTF-16 or binary data, not UTF-8 text", 0)


def conflict_markers(text: str) -> HclError | None:
    """The likely cause of a syntax error in this text, if git left it in the middle of a merge."""
    found = re.search(_CONFLICT, text)
    return HclError("merge conflict markers", found.start()) if found else None


@cache
def _header_pattern(block_type: str) -> re.Pattern[str]:
    label = rf"{QUOTED_NAME}|[ \t]{NAME_PART}++|/\*.*?\*/|(?<=[ \t]){NAME_PART}++"
    return re.compile(rf"{block_type}(?>[ \t]*+(?:{label}))*+\s*+\{{")


@cache
def _any_of(words: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, words)))


class Damage(NamedTuple):
    start: int
    end: int
    error: HclError


class HclFile(Source):
    _is_split = False

    @property
    def stored(self) -> str:
        """The text as it is on disk."""
        return self.text

    def to_stored(self, new: HclFile) -> str:
        """What to save, for this file to read as `new`."""
        return new.text

    @cached_property
    def searchable(self) -> str:
        """The text, such that a word in a UTF-16 file is found too and leads to its damage."""
        return self.text.replace("\0", "")

    def names_any(self, *words: str) -> bool:
        return bool(_any_of(words).search(self.searchable))

    @cached_property
    def _outline(self) -> list[Block | Damage]:
        outline, self._is_split = self._read_outline(), True
        return outline

    def _read_outline(self) -> list[Block | Damage]:
        text = self.text
        try:
            check_size(text)
            check_is_text(text)
        except HclError as error:
            return [self._damage(0, len(text), error)]
        found: list[Block | Damage] = []
        position = 0
        while (header := NEXT_BLOCK.match(text, position)) and (header[1] or header.end() < len(text)):
            try:
                found.append(read_block(self, header))
            except HclError as error:
                position = header.start(1) if header[1] else header.end()
                if conflict := conflict_markers(text):
                    return [self._damage(0, len(text), conflict)]
                resume = None if error.runs_on else re.compile(rf'\n(?!")(?={HEADER})').search(text, position)
                found.append(self._damage(position, resume.end() if resume else len(text), error))
            position = found[-1].end
        return found

    def _damage(self, start: int, end: int, error: HclError) -> Damage:
        error.source = self
        return Damage(start, end, error)

    @cached_property
    def blocks(self) -> list[Block]:
        return [part for part in self._outline if isinstance(part, Block)]

    @cached_property
    def _blocks_by_type(self) -> dict[str, list[Block]]:
        found: dict[str, list[Block]] = {}
        for block in self.blocks:
            found.setdefault(block.type, []).append(block)
        return found

    def blocks_of_type(self, block_type: str) -> list[Block]:
        """A file is not split for a type that its text shows it to lack."""
        may_hold = self._is_split or (block_type in self.text and _header_pattern(block_type).search(self.text))
        return self._blocks_by_type.get(block_type, []) if may_hold else []

    @cached_property
    def damage(self) -> list[Damage]:
        return [part for part in self._outline if isinstance(part, Damage)]

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *map(re.Match.end, re.finditer("\n", self.text))]

    def line(self, position: int) -> int:
        return bisect_right(self._line_starts, position)

    def block_at(self, position: int) -> Block | None:
        """The top-level block around a position. Raises HclError where the file is damaged."""
        index = bisect_right(self._outline, position, key=_START) - 1
        part = self._outline[index] if index >= 0 else None
        if part is None or position >= part.end:
            return None
        if isinstance(part, Damage):
            raise part.error
        return part

    def attribute_at(self, position: int) -> Attribute | None:
        item: Block | Attribute | None = self.block_at(position)
        while isinstance(item, Block):
            index = bisect_right(item.children, position, key=_START) - 1
            item = item.children[index] if index >= 0 and position < item.children[index].end else None
        return item


def code_file(text: str, path: str) -> HclFile:
    """In the syntax that its name says."""
    if not path.endswith(".json"):
        return HclFile(text, path)
    from codemod.hcl.json_file import JsonFile

    return JsonFile(text, path)
