"""The arguments whose change a plan does not show: those under `ignore_changes`, provisioners, write-only arguments
and the settings of providers. Where the migration edited one, its old and new value are compared."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from codemod.analysis.module import Module
from codemod.engine.edits import Edit, plain_text, splice
from codemod.hcl.nodes import Address, Attribute, Block, Node, Ref, Tuple
from codemod.hcl.template import unwrap
from codemod.live.rehearse.code.reach import WHOLE_BLOCK, Graph, Place, iterator_of
from codemod.live.stacks.code import StackCode

_MAY_HIDE = re.compile(r"^provider|ignore_changes|provisioner|_wo\b")


def is_hidden(place: Place, code: StackCode) -> bool:
    """`place` has the calls of `code`, whose `ignore_changes` decides."""
    if not isinstance(place.node, Attribute) or place.top.type not in ("resource", "provider"):
        return False
    if place.top.type == "provider" or place.argument in ("provisioner", "connection"):
        return True
    if place.argument in (WHOLE_BLOCK, "lifecycle", "provider"):
        return False
    return place.node.name.endswith("_wo") or not {place.argument, "all", "*"}.isdisjoint(_ignored(place.block, code))


def _ignored(block: Address, code: StackCode) -> Iterator[str]:
    """The first name of each entry in a resource's `ignore_changes`."""
    for settings in (inner for place in Graph(code).definition(block) for inner in place.top.blocks("lifecycle")):
        if names := settings.get("ignore_changes"):
            items = names.children if isinstance(names, Tuple) else [names]
            yield from (re.split(r"[.\[]", item.text.strip('"'))[0] for item in items)


def hides_arguments(block: Address, code: StackCode) -> bool:
    places = Graph(code).definition(block)
    if not any(_MAY_HIDE.search(place.node.text) for place in places):
        return False
    attributes = (Place(place.calls, attribute) for place in places for attribute in place.top.all_attributes())
    return any(is_hidden(attribute, code) for attribute in attributes)


def is_only_renamed(old: Place, new: Place, successor_of: Callable[[Address], Address | None]) -> bool:
    """Whether the new argument is the old one with each block's successor in place of the block."""
    if not isinstance(old.node, Attribute) or not isinstance(new.node, Attribute):
        return False
    before = unwrap(old.node.value)
    found = ((ref, successor_of(old.calls + ref.address)) for ref in before.references)
    edits = [edit for ref, successor in found if successor for edit in _renaming(ref, successor)]
    return plain_text(splice(before.source, before.start, before.end, edits)) == unwrap(new.node.value).text


def _renaming(ref: Ref, successor: Address) -> Iterator[Edit]:
    """Only a reference to `rendered` has a counterpart that was compared."""
    steps = ref.rest
    if [step.name for step in steps if step.kind == "attribute"] == ["rendered"] and steps[-1].name == "rendered":
        yield Edit(ref.source, ref.start, ref.address_end, (".".join(successor),))
        if successor[0] == "local":
            yield Edit(ref.source, steps[0 if "splat" in steps[0].kind else -1].start, ref.end)


def value_code(module: Module, place: Place, text_of: Callable[[Node], str]) -> tuple[str, str]:
    """Code for an argument's value outside its block, and the `count` or `for_each` under which that is valid."""
    attribute, address = place.node, place.top.address
    assert isinstance(attribute, Attribute)
    code, repetition, key = text_of(attribute.value), "", ""
    for name, index in (("count", "[count.index]"), ("for_each", "[each.key]")):
        if node := module.argument(address, name):
            repetition, key = f"{name} = {text_of(node)}", index
    for block in (block for block in attribute.ancestors() if isinstance(block, Block)):
        if block.type == "dynamic" and attribute.parent is not block and (collection := block.get("for_each")):
            code = for_each_block(block, text_of(collection), code)
    if any(ref.root == "self" for ref in attribute.references):
        code = f"[for self in [{'.'.join(address)}{key}] : ({code}\n)][0]"
    return code, repetition


def for_each_block(dynamic: Block, collection: str, code: str) -> str:
    """Code for a list with one value for each block that a `dynamic` block makes."""
    return f"[for {iterator_of(dynamic)} in [for k, v in ({collection}\n) : {{ key = k, value = v }}] : ({code}\n)]"
