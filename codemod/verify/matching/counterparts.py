"""Pairs each expression of the old module with the one that stands in its place now."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from codemod.archived import PROVIDER_NAME
from codemod.hcl.nodes import Access, Address, Attribute, Block, Call, Item, Node, Object, Ref, Traversal, Tuple
from codemod.hcl.scan import COMMENT, HclError
from codemod.hcl.template import Tag, Template, Text, constant, unwrap
from codemod.verify.modules import kind_of
from codemod.verify.pairs import ModulePair

_LAYOUT = re.compile(rf"{COMMENT}|[\s,]")
_MAY_READ = re.compile(rf"{PROVIDER_NAME}_|local|each")


class Counterpart(NamedTuple):
    """An old expression and the new one in its place, or None. Without names, they are whole blocks."""

    holder: Address  # the top-level block or the local
    names: tuple[str, ...]  # the nested blocks and the argument
    old: Node | None
    new: Node | None

    @property
    def label(self) -> str:
        return ".".join(self.holder if self.holder[0] == "local" else self.holder + self.names)


def counterparts(pair: ModulePair) -> Iterator[Counterpart]:
    """The counterparts in each block that changed or may read a migrated one. Migrated and new blocks are left out."""
    old, new = pair.old.definitions, pair.new.definitions
    added = [items[0] for address, items in new.items() if address not in old and isinstance(items[0], Block)]
    for address in (address for address in old if not pair.is_rendered(address)):
        for before, after in _paired(old[address], new.get(address, [])):
            if before is None or after is None:
                yield Counterpart(address, (), before, after)
            if before is None or (after and before.text == after.text and not _MAY_READ.search(before.text)):
                continue
            if address not in new and isinstance(before, Block):  # it may have been renamed
                alike = [block for block in added if block.address[:-1] == address[:-1]]
                after = _paired([before], alike)[0][1] if kind_of(address) and address[0] != "output" else None
                kept = {line for line in _lines(before) if "=" in line and f"{PROVIDER_NAME}_" not in line}
                after = after if after and len(kept & _lines(after)) * 2 >= len(kept) else None
            with suppress(HclError):  # whoever evaluates or parses it reports that
                yield from _inside(address, (), before, after)


def _inside(holder: Address, names: tuple[str, ...], old: Node | None, new: Node | None) -> Iterator[Counterpart]:
    some = old or new
    if isinstance(some, Attribute):
        yield from _values(holder, (*names, some.name), *(x.value if isinstance(x, Item) else None for x in (old, new)))
        return
    before, after = _members(old), _members(new)
    for name, is_block in before | after:
        for items in _paired(before.get((name, is_block), []), after.get((name, is_block), [])):
            yield from _inside(holder, (*names, name) if is_block else names, *items)


def _members(block: Node | None) -> dict[tuple[str, bool], list[Node]]:
    """A dynamic block counts as the block that it makes."""
    found: dict[tuple[str, bool], list[Node]] = {}
    for item in block.children if block else []:
        if isinstance(item, Attribute):
            found.setdefault((item.name, False), []).append(item)
        elif isinstance(item, Block) and item.type == "content" and getattr(block, "type", "") == "dynamic":
            found |= _members(item)
        elif isinstance(item, Block) and item.type != "data":  # in a check, and a definition of its own
            found.setdefault(((item.labels or [item.type])[0], True), []).append(item)
    return found


def _values(holder: Address, names: tuple[str, ...], old: Node | None, new: Node | None) -> Iterator[Counterpart]:
    """An object splits into its items, so that an edit beside a consumer is not blamed on the block."""
    before, after = (unwrap(node) if node else None for node in (old, new))
    if isinstance(before, Object) and isinstance(after, Object) and all(i.name for i in before.items + after.items):
        was, now = ({item.name or "": item.value for item in node.items} for node in (before, after))
        for name in was | now:
            yield from _values(holder, (*names, name), was.get(name), now.get(name))
    else:
        yield Counterpart(holder, names, old, new)


def _paired(old: Sequence[Node], new: Sequence[Node]) -> list[tuple[Node | None, Node | None]]:
    """Pairs the nodes that have the most lines in common, and otherwise those in the same order."""
    if len(old) == len(new) == 1:
        return [(old[0], new[0])]
    lines = {node: _lines(node) for node in (*old, *new)}
    scores = [(-len(lines[a] & lines[b]), i, j) for i, a in enumerate(old) for j, b in enumerate(new)]
    twins: dict[Node, Node] = {}
    free = dict.fromkeys(new)
    for _, i, j in sorted(scores):
        if old[i] not in twins and new[j] in free:
            twins[old[i]] = new[j]
            del free[new[j]]
    return [*((node, twins.get(node)) for node in old), *((None, node) for node in free)]


def _lines(node: Node) -> set[str]:
    return {"".join(line.split()) for line in node.text.splitlines()}


def smallest_changes(old: Node, new: Node) -> Iterator[tuple[Node, Node]]:
    """The parts that differ, outside which the two expressions are spelled alike."""
    old, new = unwrap(old), unwrap(new)
    if spelling(old) == spelling(new):
        return
    is_alike = type(old) is type(new) and _frame(old) == _frame(new)
    pairs = list(zip(old.children, new.children, strict=True)) if is_alike else []
    changed = [(a, b) for a, b in pairs if spelling(a) != spelling(b)]
    if is_alike and all(_frame(a) == _frame(b) for a, b in changed if isinstance(a, Text | Tag | Item)):
        yield from (found for a, b in changed for found in smallest_changes(a, b))
    else:
        yield old, new


def spelling(node: Node) -> Hashable:
    """A key that is equal for expressions which differ only in layout, quotes, or the age of their syntax."""
    node = unwrap(node)
    if isinstance(node, Traversal):
        steps = ((s.name or (s.key and (constant(s.key) or spelling(s.key))) or "*") for s in node.steps)
        return (spelling(node.base) if isinstance(node, Access) else node.root if isinstance(node, Ref) else "", *steps)
    if isinstance(node, Object):
        return frozenset((item.name or spelling(item.children[0]), spelling(item.value)) for item in node.items)
    children = tuple(map(spelling, node.children))
    if isinstance(node, Tuple | Template) or (isinstance(node, Call) and node.name == "list"):
        return isinstance(node, Template), children
    return (*_frame(node), *children) if children else _frame(node)[0]


def _frame(node: Node) -> list[str]:
    """The text around a node's children."""
    if isinstance(node, Text):
        return [node.value]
    edges = [node.start, *(edge for child in node.children for edge in (child.start, child.end)), node.end]
    gaps = (node.source.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return [_LAYOUT.sub("", gap) for gap in gaps]
