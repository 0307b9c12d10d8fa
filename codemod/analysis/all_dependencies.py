"""A block's dependencies, with those that none of its own references spell."""

from __future__ import annotations

from collections.abc import Iterator

from codemod.analysis import providers
from codemod.analysis.graph import dependency_list, upstream
from codemod.analysis.module import Module
from codemod.hcl.nodes import Block, Node, Ref, owner


def all_dependencies(module: Module, block: Block) -> set[Block]:
    """The resources and data sources behind a resource or a module call, through any chain."""
    key = ("all dependencies", block.address)
    if key not in module.memo:
        found: set[Block] = set()
        followed: set[tuple[Module, Node]] = set()
        pending = [*((module, each) for each in module.definitions(block.address)), *_implied(module, block)]
        while pending:
            if (step := pending.pop()) not in followed:
                followed.add(step)
                for scope, other in upstream(step[0], _references(step[1])):
                    pending += [] if other in found else _implied(scope, other)
                    found.add(other)
        module.memo[key] = found
    known: set[Block] = module.memo[key]
    return known


def _references(node: Node) -> list[Ref]:
    """Of a block, or of one meta-argument. Only depends_on may hold quoted addresses."""
    if isinstance(node, Block):
        return node.references + dependency_list(node.get("depends_on"))
    return dependency_list(node) if owner(node).name == "depends_on" else node.references


def _implied(module: Module, block: Block) -> Iterator[tuple[Module, Node]]:
    """A block also waits for the calls above it to be expanded, and for its provider's configuration."""
    for call in module.calls_above:
        for name in ("count", "for_each", "depends_on"):
            if argument := call.caller.argument(call.block.address, name):
                yield call.caller, argument
    if block.type == "module":
        yield from ((member, other) for member in module.lineage for other in member.blocks("provider"))
    elif chosen := module.argument(block.address, "provider"):
        yield from providers.serving(module, *providers.name_and_alias(chosen))
    else:
        yield from providers.serving(module, block.labels[0].partition("_")[0], "")
