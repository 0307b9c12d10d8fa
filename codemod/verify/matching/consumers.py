"""The expressions that a migrated block's value reaches, directly or through locals."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from codemod.hcl.nodes import Address, Node, Ref
from codemod.hcl.scan import HclError
from codemod.verify.matching.counterparts import Counterpart, counterparts, smallest_changes
from codemod.verify.matching.declared_types import type_of_block
from codemod.verify.pairs import ModulePair

_ONLY_ADDRESSES = ("depends_on", "replace_triggered_by", "expect_failures")


def references(node: Node | None) -> list[Ref]:
    """The references in an expression. Code that does not parse has none."""
    with suppress(HclError):
        return node.references if node else []
    return []


class Consumers:
    """The expressions of a module that read a migrated block, each with its counterpart."""

    def __init__(self, pair: ModulePair) -> None:
        self.pair, self.counterparts = pair, list(counterparts(pair))
        self.users: dict[Address, list[Address]] = {}  # the blocks and locals that refer to each address
        for found in (found for found in self.counterparts if self._is_evaluated(found)):
            for ref in references(found.old):
                self.users.setdefault(ref.address, []).append(found.holder)
        for address in pair.migrated:
            for ref in (ref for block in pair.old.blocks(address) for ref in references(block)):
                self.users.setdefault(ref.address, []).append(address)
        self.carrying = set(pair.migrated)  # and the locals that their values reach
        waiting = list(pair.migrated)
        while waiting:
            reached = {user for user in self.users.get(waiting.pop(), []) if user[0] == "local"} - self.carrying
            self.carrying |= reached
            waiting += reached

    def _is_evaluated(self, found: Counterpart) -> bool:
        return (
            bool(found.names) and found.names[-1] not in _ONLY_ADDRESSES and found.holder[0] not in ("moved", "removed")
        )

    def reads(self, found: Counterpart) -> bool:
        addresses = {ref.address for ref in references(found.old)} if self._is_evaluated(found) else set()
        if ("each", "value") in addresses:
            addresses.update(ref.address for ref in references(self.pair.old.argument(found.holder, "for_each")))
        return not self.carrying.isdisjoint(addresses)

    @cached_property
    def all(self) -> list[Counterpart]:
        return list(filter(self.reads, self.counterparts))

    def whole(self) -> Iterator[Counterpart]:
        """The final consumers. A local is none, as it may change its meaning if its own consumers change with it."""
        for found in self.all:
            if found.holder[0] != "local" or (found.holder not in self.users and found.new):
                yield found

    def narrow(self) -> Iterator[Counterpart]:
        """The changed parts of the consumers, for where every sample fails in the whole expression."""
        for found in self.all:
            if found.old and found.new:
                yield from (found._replace(old=old, new=new) for old, new in smallest_changes(found.old, found.new))
            elif found.holder[0] != "local":
                yield found


def minds_type(consumer: Counterpart) -> bool:
    """Whether the consumer tells "1" from 1. A provider converts a value for an argument that takes a string."""
    if consumer.holder[0] in ("output", "module", "local"):
        return True
    declared = type_of_block(consumer.holder)
    for name in consumer.names:
        while declared.kind in ("list", "set"):
            declared = declared.at(None)
        declared = declared if declared.kind == "any" else declared.at(name)
    return declared.kind == "any"
