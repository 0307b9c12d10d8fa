"""What a block waits for, and the `depends_on` entries with which the new code makes it wait for more."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from codemod.archived import TEMPLATE_TYPES
from codemod.hcl.nodes import Address, Ref, top_block
from codemod.hcl.template import constant
from codemod.verify.matching.consumers import Consumers, references
from codemod.verify.modules import ModuleCopy, kind_of
from codemod.verify.pairs import ModulePair

_NO_RESOURCE = ("count", "data", "each", "ephemeral", "local", "module", "output", "path", "self", "terraform", "var")


class AddedDependency(NamedTuple):
    """An entry of a `depends_on` that makes its block wait where the old code did not."""

    holder: Address  # as the new code names it
    old_holders: list[Address]  # the same block in the old code, or the blocks that it replaces
    target: Address
    is_new: bool  # else the block did wait for the target, but that deferred no data source

    @property
    def text(self) -> str:
        added = f"{'.'.join(self.holder)} now has depends_on {'.'.join(self.target)}"
        if self.is_new:
            return f"{added}, which it did not wait for"
        deferred = "every data source in it" if self.holder[0] == "module" else "its read"
        return f"{added}, so a pending change there defers {deferred} until apply"


def dependencies(module: ModuleCopy, address: Address) -> set[Address]:
    """All that a block or a local waits for in its module. A module's output is (module, NAME, OUTPUT)."""
    found, waiting = set[Address](), [address]
    while waiting:
        block = _block_of(waiting.pop())
        read = {_target(ref) for item in module.definitions.get(block, []) for ref in references(item)}
        read = (read | _depends_on(module, block)) - found
        found |= read
        waiting += read
    return found


def added_dependencies(consumers: Consumers) -> Iterator[AddedDependency]:
    """In the blocks that both sides have, and in those that replace a migrated block."""
    pair = consumers.pair
    holders = {
        top_block(found.new).address: [found.holder]
        for found in consumers.counterparts
        if found.names == ("depends_on",) and found.new and not (found.old and found.old.text == found.new.text)
    }
    holders |= {address: _in_old_code(pair, address) for address in pair.new.definitions if pair.is_rendered(address)}
    for holder, old_holders in holders.items():
        targets = _depends_on(pair.new, holder)
        if not targets or not old_holders:
            continue
        awaited = set().union(*(dependencies(pair.old, old) for old in old_holders))
        deferring = set().union(*(_deferring(pair.old, old) for old in old_holders))
        for target in sorted(targets):
            forms = {_block_of(target), target, *_in_old_code(pair, target)}
            if forms.isdisjoint(awaited):
                yield AddedDependency(holder, old_holders, target, is_new=True)
            elif _may_defer_a_read(pair, holder, target) and forms.isdisjoint(deferring):
                yield AddedDependency(holder, old_holders, target, is_new=False)


def _target(ref: Ref) -> Address:
    output = next((step.name for step in ref.rest if step.kind == "attribute"), None)
    return (*ref.address, output) if ref.root == "module" and output else ref.address


def _block_of(target: Address) -> Address:
    return target[:2] if target[0] == "module" else target


def _depends_on(module: ModuleCopy, block: Address) -> set[Address]:
    """The entries of a block's depends_on, with each local replaced by what it reads. Terraform 0.11 quoted them."""
    lists = module.arguments(block, "depends_on")
    found = [_target(ref) for node in lists for ref in references(node)]
    found += [tuple(text.split(".")) for node in lists for entry in node.children if (text := constant(entry))]
    for target in found:
        if target[0] == "local":
            found += set(map(_target, references(module.argument(target, "value")))).difference(found)
    return {target for target in found if target[0] not in ("local", "path", "terraform", "count", "each")}


def _in_old_code(pair: ModulePair, address: Address) -> list[Address]:
    """The migrated blocks that a new block may stand for: the one of its name, or else any."""
    if address in pair.old.definitions or not pair.is_rendered(address):
        return []
    return [block for block in pair.migrated if block[-1] == address[-1]] or pair.migrated


def _deferring(module: ModuleCopy, holder: Address) -> set[Address]:
    """The blocks whose pending changes deferred the reads of a data source, or of all those in a module call.

    A data source is deferred by its depends_on, the resources that it names and the data sources that it reads.
    """
    found = _depends_on(module, holder)
    if holder[0] == "module":
        return found
    for block in (holder, *dependencies(module, holder)):
        if block[0] == "data" or kind_of(block) in TEMPLATE_TYPES:
            named = (ref.address for item in module.blocks(block) for ref in references(item))
            found |= {address for address in named if address[0] not in _NO_RESOURCE}
            found |= _depends_on(module, block)
    return found


def _may_defer_a_read(pair: ModulePair, holder: Address, target: Address) -> bool:
    """A data source that reads a migrated folder must wait for the files that replace it."""
    if holder[0] == "data":
        return target[0] not in ("data", "var") and not pair.is_rendered(target)
    return holder[0] == "module" and _may_hold_data_sources(pair.new, holder, ())


def _may_hold_data_sources(caller: ModuleCopy, call: Address, above: tuple[ModuleCopy, ...]) -> bool:
    module = caller.children.get(call)
    if module is None or not module.files or module in above:
        return True
    calls = (address for address in module.definitions if address[0] == "module")
    has_own = any(address[0] == "data" for address in module.definitions)
    return has_own or any(_may_hold_data_sources(module, inner, (*above, module)) for inner in calls)
