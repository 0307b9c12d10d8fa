"""Follows a value through locals, loops, outputs and variables, from one module to another."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from codemod.hcl.nodes import Address, Attribute, Block, Ref, top_block
from codemod.hcl.template import constant
from codemod.verify.matching.consumers import references
from codemod.verify.modules import ModuleCopy


def holder_of(attribute: Attribute) -> Address:
    top = top_block(attribute)
    return ("local", attribute.name) if top.type == "locals" else top.address


def users(module: ModuleCopy, address: Address, output: str = "") -> Iterator[Attribute]:
    for item in (item for items in module.definitions.values() for item in items if item.mentions(address[-1])):
        for attribute in (item.all_attributes() if isinstance(item, Block) else [item]) if references(item) else []:
            read = (ref for ref in attribute.references if ref.address == address and attribute.name != "depends_on")
            names = ([step.name for step in ref.rest if step.kind == "attribute"] for ref in read)
            if any(not output or first[:1] in ([], [output]) for first in names):
                yield attribute


def reached(start: ModuleCopy, attributes: Iterable[Attribute]) -> list[tuple[ModuleCopy, Attribute]]:
    """These arguments, and all that their values reach."""
    found = [(start, attribute) for attribute in attributes]
    for module, attribute in found:
        holder, onward = holder_of(attribute), []
        if holder[0] == "local":
            onward = [(module, user) for user in users(module, holder)]
        elif holder[0] == "output":
            onward = [(caller, user) for caller, call in module.callers for user in users(caller, call, holder[1])]
        elif attribute.name == "for_each":
            onward = [(module, user) for user in top_block(attribute).all_attributes() if user.mentions("each.value")]
        elif child := module.children.get(holder):
            onward = [(child, user) for user in users(child, ("var", attribute.name))]
        found += [place for place in onward if place not in found]
    return found


def may_be_read(module: ModuleCopy, attribute: Attribute, name: str) -> bool:
    """Whether other modules may read this name in an object that the argument hands to them."""
    holder = holder_of(attribute)
    if (holder[0] == "output" and not module.callers) or (holder[0] == "module" and holder not in module.children):
        return True
    nodes = (node for other, user in reached(module, [attribute]) if other is not module for node in user.walk())
    passed_on = ("var", "local", "each", "module")
    refs = (node for node in nodes if isinstance(node, Ref) and (node.root in passed_on or node.binder()))
    return any(name in (step.name, constant(step.key)) for ref in refs for step in ref.steps[ref.root in passed_on :])
