"""A data source or a file function would no longer wait for the resource that the block waited for."""

from collections.abc import Container, Iterator

from codemod.analysis.dependencies.graph import (
    dependency_list,
    is_computed,
    is_listed,
    listing_data_sources,
    waits_for_a_resource,
)
from codemod.analysis.dependencies.unknowns import Reach, reads_the_world
from codemod.analysis.module import Module
from codemod.archived import TEMPLATE_CLOUDINIT, TEMPLATE_DIR, TEMPLATE_FILE
from codemod.engine.context import Context
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.engine.target import Target
from codemod.hcl.nodes import Address, Block, Ref, top_block


def find(rewrite: Rewrite) -> Iterator[Objection]:
    context, module, target = rewrite.context, rewrite.context.module, rewrite.context.target
    if target.kind == TEMPLATE_DIR:  # it deferred a template_file that names it, which names a local now
        for block in dict.fromkeys(map(top_block, target.references)):
            if block.labels[:1] == (TEMPLATE_FILE,):
                yield from _first_consumer(context, block.address, target.address, gains_waits=True)
    for caller, block, called in module.calls_above_with_depends_on if target.kind == TEMPLATE_FILE else ():
        entries = dependency_list(block.get("depends_on"))  # they deferred what read it from outside that call
        if called and (first := next((ref for ref in entries if waits_for_a_resource(caller, ref)), None)):
            yield from _first_consumer(context, target.address, first.address, waiting=called.tree)
    if rewrite.fix.deferral:
        named, unseen, kept_unknown, _ = rewrite.fix.deferral
        # Only its sure consumers in the same module gain a depends_on, and only for what deferred the block.
        if first := _first_known(module, named, unseen):
            yield from _first_consumer(context, target.address, first.address, gains_waits=True)
        others = [ref for ref in unseen if ref not in named and ref.names not in kept_unknown]
        if target.block.type == "resource":  # it was made after all that is behind its inputs
            others = _awaited(target)
        if first := _first_known(module, others, unseen):
            yield from _first_consumer(context, target.address, first.address)
    if target.kind == TEMPLATE_CLOUDINIT and target.block.type == "resource":
        consumer = next(filter(reads_the_world, listing_data_sources(target.references)), None)
        if consumer and (first := _first_known(module, _awaited(target), _awaited(target))):
            yield _objection(context.describe(consumer), first.address)


def _awaited(target: Target) -> list[Ref]:
    return target.inputs + dependency_list(target.get("depends_on"))


def _first_known(module: Module, awaited: list[Ref], unseen: list[Ref]) -> Ref | None:
    """The first reference that waits for a resource, and yet leaves the new value known during the plan."""
    known = (ref for ref in awaited if ref in unseen or is_listed(ref) or not is_computed(ref, module))
    return next((ref for ref in known if waits_for_a_resource(module, ref)), None)


def _first_consumer(
    context: Context,
    block: Address,
    awaited: Address,
    *,
    waiting: Container[Module] = (),
    gains_waits: bool = False,
) -> list[Objection]:
    """The data sources of the `waiting` modules wait in any case. With `gains_waits`, so do the sure consumers."""
    reach = Reach(context.module, block)
    early: list[tuple[Module, Block]] = (
        [] if gains_waits else [(context.module, consumer) for consumer in reach.first_deferred]
    )
    early += reach.unordered_consumers
    consumers = [context.describe(consumer) for module, consumer in early if module not in waiting]
    consumers += [f"the file at {context.place(call)}" for call in reach.file_calls]
    return [_objection(consumer, awaited) for consumer in consumers[:1]]


def _objection(consumer: str, awaited: Address) -> Objection:
    return Objection(f"{consumer} can be read before {'.'.join(awaited)} is applied", can_assume=True)


CHECK = Check("T406.early-read", find)
