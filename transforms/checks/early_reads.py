"""A block's result was unknown until what it waited for was applied. A local may be known at once.

A data source or a file function that takes the result would then read too early, and no depends_on can reach it.
"""

from __future__ import annotations

from collections.abc import Container, Iterator
from contextlib import suppress

from codemod.analysis.graph import (
    dependency_list,
    is_computed,
    is_listed,
    listing_data_sources,
    upstream,
    waits_for_a_resource,
)
from codemod.analysis.module import Module
from codemod.analysis.providers import is_template_block
from codemod.analysis.unknowns import Reach, reads_the_world
from codemod.engine.context import Context
from codemod.engine.fix import Fix
from codemod.engine.target import Target
from codemod.hcl.nodes import Address, Block, Ref, top_block
from codemod.hcl.scan import HclError


def check_readers_that_cannot_wait(context: Context, fix: Fix, awaited: list[Ref], unseen: list[Ref]) -> None:
    """`awaited` deferred the block. Only the data sources of its own module can be given those in depends_on."""
    if first := _first_known(context.module, awaited, unseen):
        _check_readers(context, fix, context.target.address, first.address, waiting=[context.module])


def check_readers_of_unseen_values(context: Context, fix: Fix, unseen: list[Ref]) -> None:
    """The block was unknown while these were. They do not reach the result, and depends_on would wait more often."""
    if first := _first_known(context.module, unseen, unseen):
        _check_readers(context, fix, context.target.address, first.address, waiting=[])


def check_readers_of_resource(context: Context, fix: Fix, unseen: list[Ref]) -> None:
    """A resource was made after all that is behind its inputs, and its result was unknown until then."""
    if first := _first_known(context.module, context.target.inputs + _listed(context.target), unseen):
        _check_readers(context, fix, context.target.address, first.address, waiting=[])


def check_data_sources_that_list_it(context: Context, fix: Fix) -> None:
    """A resource in depends_on deferred them until it was made. As a data source it defers nothing."""
    module, target = context.module, context.target
    reader = next(filter(reads_the_world, listing_data_sources(target.references)), None)
    awaited = target.inputs + _listed(target)
    if reader and (first := _first_known(module, awaited, awaited)):
        _report(fix, _describe(context, reader), first.address)


def _listed(target: Target) -> list[Ref]:
    return dependency_list(target.get("depends_on"))


def _first_known(module: Module, awaited: list[Ref], unseen: list[Ref]) -> Ref | None:
    """One that waits for a resource, and yet leaves the new value known during the plan."""
    known = (ref for ref in awaited if ref in unseen or is_listed(ref) or not is_computed(ref, module))
    return next((ref for ref in known if waits_for_a_resource(module, ref)), None)


def check_calls_that_wait(context: Context, fix: Fix) -> None:
    """depends_on of a module call deferred the block, and so whatever read it from outside that call."""
    for caller, block, called in context.module.calls_above:
        entries = dependency_list(block.get("depends_on"))
        if called and (first := next((ref for ref in entries if waits_for_a_resource(caller, ref)), None)):
            _check_readers(context, fix, context.target.address, first.address, waiting=called.tree)


def check_readers_of_folder(context: Context, fix: Fix) -> None:
    """A template_file that names a template_dir was deferred by it. It names a local now, even if it stays."""
    for block in dict.fromkeys(map(top_block, context.target.references)):
        if block.labels[:1] == ("template_file",):
            _check_readers(context, fix, block.address, context.target.address, waiting=[context.module])


def delaying(target: Target) -> Iterator[Block]:
    """The provider's blocks that defer this template_file. If it stays to read a file late, so must they."""
    with suppress(HclError):  # Terraform makes no plan of such code
        for module, block in upstream(target.module, target.inputs if target.kind == "template_file" else []):
            if is_template_block(block):
                if block.type == "resource" or any(waits_for_a_resource(module, ref) for ref in block.references):
                    yield block


def _check_readers(context: Context, fix: Fix, block: Address, awaited: Address, *, waiting: Container[Module]) -> None:
    """The data sources of the `waiting` modules wait in any case."""
    reach = Reach(context.module, block)
    blocks = [found for module, found in reach.first_readers if module not in waiting]
    readers = [_describe(context, found) for found in blocks]
    readers += [f"the file at {context.place(call)}" for call in reach.file_calls]
    if readers:
        _report(fix, readers[0], awaited)


def _describe(context: Context, block: Block) -> str:
    return f"{'.'.join(block.address)} at {context.place(block)}"


def _report(fix: Fix, reader: str, awaited: Address) -> None:
    fix.assume("T406", f"{reader} can be read before {'.'.join(awaited)} is applied")
