"""Finds the resources that a migration would replace, although every rendered byte stays the same.

The first plan creates local_file resources, drops the old resources, and updates each resource whose argument becomes
sensitive. Terraform defers the data sources that wait for any of those, and what is made from them is then unknown.
"""

from collections.abc import Iterable, Iterator

from codemod.analysis.dependencies.flow import Flow, Sink
from codemod.analysis.dependencies.graph import (
    can_be_deferred,
    has_indirect_deferral,
    waiting_for,
)
from codemod.analysis.dependencies.in_place import UPDATES
from codemod.analysis.dependencies.unknowns import Reach
from codemod.analysis.module import Module
from codemod.analysis.providers import DEEPEST_CALL
from codemod.archived import TEMPLATE_FILE
from codemod.engine.context import Context
from codemod.engine.kinds import Objection
from codemod.hcl.nodes import Block, Tuple, owner, top_block

_NOT_IN_STATE = ("provisioner", "connection", "lifecycle", "depends_on")


class Consequences:
    """Each method follows one kind of change through a plan, and yields what may be replaced for it."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.updated_arguments: list[tuple[Block, str]] = []  # those found so far that change in place
        self._if_others_stay: list[Objection] = []
        self._updated: set[tuple[Module, Block]] = set()
        self._unknown: set[tuple[Module, Block, str]] = set()

    def objections(self, candidates: Iterator[Block], reason: str) -> Iterator[Objection]:
        replaced = next(candidates, None)
        yield from self._if_others_stay
        if replaced:
            yield Objection(self._acceptable(replaced, f" {reason}"), can_assume=True)

    def _acceptable(self, resource: Block, reason: str) -> str:
        name = self.context.describe(resource)
        subject = f"A resource in {name}" if resource.type == "module" else name
        return f"a replacement is acceptable. {subject} may be replaced{reason}"

    def updated(self, module: Module, resource: Block) -> Iterator[Block]:
        if (module, resource) in self._updated:
            return
        self._updated.add((module, resource))
        if not resource.labels[0].startswith("template_"):
            yield from self._after_update(module, resource)
            return
        apart = Consequences(self.context)  # it is only updated if it stays
        replaced = next(apart._after_update(module, resource), None)
        self._if_others_stay += apart._if_others_stay
        if replaced:
            text = self._acceptable(replaced, f": {name_of(resource)} is not migrated, and is updated")
            self._if_others_stay.append(Objection(text, can_assume=True, if_stays=resource))

    def _after_update(self, module: Module, resource: Block) -> Iterator[Block]:
        for ref in module.references(resource.address):
            block = top_block(ref)
            if owner(ref).name == "replace_triggered_by":
                yield block
            elif block.type == "data":
                yield from self.deferred(module, block)
        for scope, block in waiting_for(module, resource):
            yield from self.deferred(scope, block)

    def deferred(self, module: Module, block: Block, depth: int = 0) -> Iterator[Block]:
        """What may be replaced if a data source is deferred, or a module call and so each data source in it."""
        if block.type == "module":
            call = module.call(block.labels[0])
            if not call or not (child := call.target):
                yield block
            elif depth < DEEPEST_CALL:
                for inner in child.blocks("data") + child.blocks("module"):
                    yield from self.deferred(child, inner, depth + 1)
        elif block.labels[0] == TEMPLATE_FILE:
            yield from self.unless_migrated(module, block)
            for consumer in Reach(module, block.address).deferred:  # they take over its dependencies
                yield from self.deferred(module, consumer)
        else:
            yield from self.unknown(Flow(secret=False).from_results(module, block))

    def unless_migrated(self, module: Module, block: Block) -> Iterator[Block]:
        """Records what may be replaced if a deferred template_file is not migrated. A local is never deferred."""
        sinks = Flow(secret=False).from_results(module, block) if block.type == "data" else ()
        if replaced := next(self.unknown(sinks), None):
            text = self._acceptable(replaced, f": {name_of(block)} is deferred")
            self._if_others_stay.append(Objection(text, can_assume=True, if_stays=block))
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
                self.updated_arguments.append((block, name))
                yield from self.updated(module, block)
                for attribute in update.unknown_with(name):
                    yield from self.unknown(Flow(secret=False).from_attribute(module, block.address, attribute))


def _is_argument_of_resource(sink: Sink) -> bool:
    return sink.block.type == "resource" and _argument(sink) not in (*_NOT_IN_STATE, "count", "for_each")


def is_in_state(sink: Sink) -> bool:
    """Whether a resource that outlives the migration keeps the value."""
    return _is_argument_of_resource(sink) and not sink.block.labels[0].startswith("template_")


def is_in_provisioner(sink: Sink) -> bool:
    holder = sink.attribute.parent
    return isinstance(holder, Block) and holder.type == "provisioner"


def may_be_watched(sink: Sink) -> bool:
    """A quick test of whether anything could react to an update of the resource that this argument belongs to."""
    module, block = sink.module, sink.block
    if not _is_argument_of_resource(sink):
        return False
    if has_indirect_deferral(module.workspace) or module.mentions("replace_triggered_by"):
        return True
    name = name_of(block)
    others = (other for file in module.files if name in file.text for other in file.blocks if other.mentions(name))
    return any(can_be_deferred(other) and (other.type != "module" or other.mentions("depends_on")) for other in others)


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


def name_of(block: Block) -> str:
    return ".".join(block.address)
