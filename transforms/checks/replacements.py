"""Finds the resources that a migration would replace, although every rendered byte stays the same.

The first plan creates local_file resources, drops the old resources, and updates each resource that gets a sensitive
mark. Terraform defers the data sources that wait for any of those, and what is made from them is then unknown.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import filterfalse

from codemod.analysis.flow import Flow, Sink
from codemod.analysis.graph import (
    can_be_deferred,
    has_indirect_deferral,
    is_listed,
    needed_entries,
    waiting_for,
)
from codemod.analysis.in_place import UPDATES
from codemod.analysis.module import Module
from codemod.analysis.providers import DEEPEST_CALL
from codemod.analysis.unknowns import Reach, computed_sinks, deferred_by_naming
from codemod.engine.context import Context
from codemod.engine.fix import Fix
from codemod.hcl.nodes import Address, Block, Ref, Tuple, owner, top_block

_NOT_IN_STATE = ("provisioner", "connection", "lifecycle", "depends_on")


def check_template_dir(context: Context, fix: Fix, *, reads_id: bool) -> None:
    if reads_id:
        check_new_id(context, fix)
    check_deferred_by_new_files(context, fix)


def check_local_or_data_source(context: Context, fix: Fix) -> None:
    if context.target.block.type == "resource":
        check_deferred_by_old_resource(context, fix)
    if context.target.kind == "template_file":
        check_depends_on_local(context, fix)


def check_new_id(context: Context, fix: Fix) -> None:
    """The id of a template_dir cannot be reproduced."""
    plan, sinks = _Plan(context, fix), Flow(secret=False).from_attribute(context.module, context.target.address, "id")
    plan.report(plan.unknown(sinks), "once: it holds the id, which gets a new value")


def check_deferred_by_new_files(context: Context, fix: Fix) -> None:
    """The first plan creates the files, and defers what waits for them."""
    module, target, plan = context.module, context.target, _Plan(context, fix)
    waiting = [(module, block) for block in deferred_by_naming(module, filterfalse(is_listed, target.references))]
    for scope, block in dict.fromkeys([*waiting, *waiting_for(module, target.block)]):
        plan.report(plan.deferred(scope, block), f"once: the first plan defers {_name(block)} for the new files")


def check_deferred_by_old_resource(context: Context, fix: Fix) -> None:
    """The first plan destroys the old resource, and defers what waits for its module."""
    plan = _Plan(context, fix)
    for scope, block in waiting_for(context.module, context.target.block):
        if scope is not context.module:  # in its own module, nothing refers to the resource any more
            reason = f"once: the first plan defers {_name(block)} until this resource is out of state"
            plan.report(plan.deferred(scope, block), reason)


def check_depends_on_local(context: Context, fix: Fix) -> None:
    """In a data source's depends_on, the block stood for itself. The local stands for every resource behind it."""
    module, target, plan = context.module, context.target, _Plan(context, fix)
    for block, source in needed_entries(module, target.references, target.inputs).items():
        is_text = block.labels[0] == "template_file"
        victims = plan.unless_migrated(module, block) if is_text else plan.deferred(module, block)
        plan.report(victims, f"whenever what is behind {source.text} changes: {_name(block)} is deferred")


def check_reader_deferred_more_often(context: Context, fix: Fix, reader: Block, awaited: Address) -> None:
    """The reader waited only while it used the text. Its new depends_on cannot be switched off."""
    plan = _Plan(context, fix)
    reason = f"whenever {'.'.join(awaited)} changes: {_name(reader)} is deferred even while it does not use the text"
    plan.report(plan.deferred(context.module, reader), reason)


def check_resource_becomes_data_source(context: Context, fix: Fix, awaited: Ref) -> None:
    """A depends_on only gave the resource its order. It defers a data source."""
    plan, block = _Plan(context, fix), context.target.block
    reason = f"whenever {awaited.text} changes: as a data source, {_name(block)} is deferred"
    plan.report(plan.deferred(context.module, block), reason)


def may_be_watched(sink: Sink) -> bool:
    """A quick test of whether anything could react to an update of the resource that this argument belongs to."""
    module, block = sink.module, sink.block
    if block.type != "resource" or _argument(sink) in (*_NOT_IN_STATE, "count", "for_each"):
        return False
    if has_indirect_deferral(module.workspace) or module.mentions("replace_triggered_by"):
        return True
    name = _name(block)
    others = (other for file in module.files if name in file.text for other in file.blocks if other.mentions(name))
    return any(can_be_deferred(other) and (other.type != "module" or other.mentions("depends_on")) for other in others)


def check_new_mark(context: Context, fix: Fix, sink: Sink) -> None:
    plan, reason = _Plan(context, fix), f"once: the first plan updates {_name(sink.block)} to mark it sensitive"
    plan.report(plan.updated(sink.module, sink.block), reason)


class _Plan:
    """Each method follows one kind of change through a plan, and yields what may be replaced for it."""

    def __init__(self, context: Context, fix: Fix) -> None:
        self.context, self.fix = context, fix
        self._updated: set[tuple[Module, Block]] = set()
        self._unknown: set[tuple[Module, Block, str]] = set()

    def report(self, victims: Iterator[Block], reason: str) -> None:
        if victim := next(victims, None):
            self.fix.assume("T403", f"{_name(victim)} at {self.context.place(victim)} may be replaced {reason}")

    def updated(self, module: Module, resource: Block) -> Iterator[Block]:
        if (module, resource) in self._updated or resource.labels[0].startswith("template_"):
            return
        self._updated.add((module, resource))
        for ref in module.references(resource.address):
            block = top_block(ref)
            if owner(ref).name == "replace_triggered_by":
                yield block
            elif block.type == "data":
                yield from self.deferred(module, block)
        for scope, block in waiting_for(module, resource):
            yield from self.deferred(scope, block)

    def deferred(self, module: Module, block: Block, depth: int = 0) -> Iterator[Block]:
        """For a data source, or for a module call and so each data source in it."""
        if block.type == "module":
            call = module.call(block.labels[0])
            if not call or not (child := call.target):
                yield block
            elif depth < DEEPEST_CALL:
                for inner in child.blocks_of_type("data") + child.blocks("module"):
                    yield from self.deferred(child, inner, depth + 1)
        elif block.labels[0] == "template_file":
            yield from self.unless_migrated(module, block)
            for reader in Reach(module, block.address).deferred:  # they take over its dependencies
                yield from self.deferred(module, reader)
        else:
            yield from self.unknown(computed_sinks(module, block))

    def unless_migrated(self, module: Module, block: Block) -> Iterator[Block]:
        """A local is never deferred, but a template_file is if it stays."""
        if block.type == "data" and (victim := next(self.unknown(computed_sinks(module, block)), None)):
            text = f"{_name(victim)} at {self.context.place(victim)} may be replaced: {_name(block)} is deferred"
            self.fix.assume("T403", text, if_stays=block)
        return iter(())

    def unknown(self, sinks: Iterable[Sink]) -> Iterator[Block]:
        for sink in sinks:
            module, block, name = sink.module, sink.block, _argument(sink)
            call = module.call(block.labels[0]) if block.type == "module" else None
            is_instance = name in ("count", "for_each") and (name == "count" or sink.whole)
            if name in _NOT_IN_STATE or block.type not in ("resource", "module"):
                continue
            if is_instance or (call and not call.target):
                yield block
            elif call or name == "for_each" or _ignored_changes(block) & {name, "all", "*"}:
                continue
            elif not (update := UPDATES.get(block.labels[0])) or name not in update.arguments:
                yield block
            elif (module, block, name) not in self._unknown:
                self._unknown.add((module, block, name))
                yield from self.updated(module, block)
                for attribute in (name, *update.unknown):
                    yield from self.unknown(Flow(secret=False).from_attribute(module, block.address, attribute))


def _argument(sink: Sink) -> str:
    """The name of the top-level argument or nested block that the value ends up in."""
    block = sink.block
    argument = next(node for node in (sink.attribute, *sink.attribute.ancestors()) if node.parent is block)
    if isinstance(argument, Block):
        return argument.labels[0] if argument.type == "dynamic" else argument.type
    return sink.attribute.name


def _ignored_changes(block: Block) -> set[str]:
    lists = filter(None, (lifecycle.get("ignore_changes") for lifecycle in block.blocks("lifecycle")))
    return {entry.text.strip('"') for node in lists for entry in (node.children if isinstance(node, Tuple) else [node])}


def _name(block: Block) -> str:
    return ".".join(block.address)
