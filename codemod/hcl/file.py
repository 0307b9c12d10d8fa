"""A configuration file: its top-level blocks, each parsed on first use, and what could not be read."""

from __future__ import annotations

import re
from bisect import bisect_right
from typing import NamedTuple

from codemod.hcl.body import HEADER, read_block
from codemod.hcl.nodes import Address, Attribute, Block, Source
from codemod.hcl.scan import BETWEEN_ITEMS, HclError, check_size, skip
from codemod.lazy import cached_property

_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |\r?$)", re.MULTILINE)


def decode(data: bytes) -> str:
    """Text from which `encode` gives the same bytes back, whatever they are."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def block_kind(block_type: str, labels: Address) -> Address:
    """A block's header without its name."""
    return (block_type, *labels[:1]) if block_type in ("resource", "data", "ephemeral") else (block_type,)


class Damage(NamedTuple):
    start: int
    end: int
    error: HclError


class HclFile(Source):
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

    @cached_property
    def _outline(self) -> list[Block | Damage]:
        return self._read_outline()

    def _read_outline(self) -> list[Block | Damage]:
        text = self.text
        if "\0" in text:
            return [self._damage(0, len(text), HclError("UTF-16 or binary data, not UTF-8 text", 0))]
        try:
            check_size(text)
        except HclError as error:
            return [self._damage(0, len(text), error)]
        found: list[Block | Damage] = []
        position = 0
        while (position := skip(BETWEEN_ITEMS, text, position)) < len(text):
            try:
                found.append(read_block(self, position))
            except HclError as error:
                if conflict := _CONFLICT.search(text):
                    return [self._damage(0, len(text), HclError("merge conflict markers", conflict.start()))]
                resume = None if error.runs_on else re.compile(rf'\n(?!")(?={HEADER.pattern})').search(text, position)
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
    def blocks_by_kind(self) -> dict[Address, list[Block]]:
        found: dict[Address, list[Block]] = {}
        for block in self.blocks:
            found.setdefault(block_kind(block.type, block.labels), []).append(block)
        return found

    @cached_property
    def damage(self) -> list[Damage]:
        return [part for part in self._outline if isinstance(part, Damage)]

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]

    def line(self, position: int) -> int:
        return bisect_right(self._line_starts, position)

    def block_at(self, position: int) -> Block | None:
        """The top-level block around a position. Raises HclError where the file is damaged."""
        index = bisect_right(self._outline, position, key=lambda part: part.start) - 1
        part = self._outline[index] if index >= 0 else None
        if part is None or position >= part.end:
            return None
        if isinstance(part, Damage):
            raise part.error
        return part

    def attribute_at(self, position: int) -> Attribute | None:
        item: Block | Attribute | None = self.block_at(position)
        while isinstance(item, Block):
            index = bisect_right(item.children, position, key=lambda child: child.start) - 1
            item = item.children[index] if index >= 0 and position < item.children[index].end else None
        return item


def code_file(text: str, path: str) -> HclFile:
    """In the syntax that its name says."""
    if not path.endswith(".json"):
        return HclFile(text, path)
    from codemod.hcl.json_file import JsonFile

    return JsonFile(text, path)
