"""The arguments in which a block's text ends up, through locals, loops, variables and outputs.

A plan need not show a change in one: `ignore_changes` hides it, and provisioners are no part of a plan.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from codemod.analysis.module import Module
from codemod.analysis.providers import alias_of
from codemod.hcl.nodes import Address, Attribute, Block, owner, top_block
from codemod.hcl.template import unwrap
from codemod.live.rehearse import stand_ins
from codemod.live.rehearse.probes import probe
from codemod.live.stacks.code import StackCode, calls_of, in_module, moves

_MAY_HIDE = re.compile(r"\b(?:ignore_changes|provisioner|\w+_wo)\b")
_TEXT_OF_A_BLOCK = re.compile(rf"module\.({stand_ins.PREFIX}[\w-]+)(\[[^][]*\]|\.\*|\.\d+)?\.rendered\b")
_NO_VALUE = ("depends_on", "replace_triggered_by", "iterator")

Place = tuple[Address, Attribute]  # with the calls that lead to its module


class Reader(NamedTuple):
    calls: Address
    label: str
    old: Attribute
    new: Attribute | None
    is_edited: bool  # it or something on the way to it, in more than the block's name


def may_hide_changes(code: StackCode) -> bool:
    return any(_MAY_HIDE.search(file.text) for module in code.modules() for file in module.files)


def find_readers(old: StackCode, new: StackCode, block: Address, successors: Mapping[Address, str]) -> list[Reader]:
    """`old` has stand-ins for its blocks."""
    found: dict[tuple[Address, str], Reader] = {}
    direct = _users(old, calls_of(block), ("module", stand_ins.call_name(in_module(block))))
    waiting = [(place, block not in successors) for place in direct]
    seen = set(waiting)
    for (calls, attribute), is_edited in waiting:
        module = new.holder(calls)
        counterpart = _counterpart(module, attribute) if module else None
        if counterpart:
            is_edited |= _renamed(attribute, calls, successors) != unwrap(counterpart.value).text
        else:  # another of the provider's blocks is proved on its own
            is_edited |= not _is_stand_in(top_block(attribute))
        onward = _passed_on(old, calls, attribute)
        if onward is not None:
            unseen = [(place, is_edited) for place in onward if (place, is_edited) not in seen]
            seen.update(unseen)
            waiting += unseen
        elif is_edited or (calls, _label(attribute)) not in found:
            found[calls, _label(attribute)] = Reader(calls, _label(attribute), attribute, counterpart, is_edited)
    return list(found.values())


def _is_stand_in(block: Block) -> bool:
    return block.type == "module" and block.labels[0].startswith(stand_ins.PREFIX)


def _users(code: StackCode, calls: Address, address: Address, output: str = "") -> list[Place]:
    if not (module := code.holder(calls)):
        return []
    references = module.references(address)
    read = (ref for ref in references if not output or module.attributes_read(ref)[:1] in ([], [output]))
    return [(calls, attribute) for attribute in dict.fromkeys(map(owner, read))]


def _passed_on(code: StackCode, calls: Address, attribute: Attribute) -> list[Place] | None:
    """The arguments that take their value from this one. None if the value ends here."""
    top, parent = top_block(attribute), attribute.parent
    if attribute.name in _NO_VALUE or top.type in ("moved", "removed"):
        return []
    if top.type == "locals":
        return _users(code, calls, ("local", attribute.name))
    if _is_stand_in(top):
        return _users(code, calls, top.address)
    if attribute.name == "for_each" and isinstance(parent, Block):
        iterator = "each" if parent is top else stand_ins.iterator_of(parent)
        return [(calls, inner) for inner in parent.all_attributes() if inner.mentions(iterator)]
    if top.type == "output" and attribute.name == "value" and calls:
        return _users(code, calls[:-2], calls[-2:], top.labels[0])
    if top.type == "module" and attribute.name != "count" and code.holder(calls + top.address):
        return _users(code, calls + top.address, ("var", attribute.name))
    return None


def _renamed(attribute: Attribute, calls: Address, successors: Mapping[Address, str]) -> str:
    """Its value, if nothing but the names of the blocks had changed."""
    names = {stand_ins.call_name(in_module(b)): name for b, name in successors.items() if calls_of(b) == calls}

    def new_text(read: re.Match[str]) -> str:
        name, key = names.get(read[1]), read[2] or ""
        if not name:
            return read[0]
        return name + ("" if key in (".*", "[*]") else key) if name.startswith("local.") else f"{name}{key}.rendered"

    return _TEXT_OF_A_BLOCK.sub(new_text, unwrap(attribute.value).text)


def _label(attribute: Attribute) -> str:
    """Such as aws_instance.web.user_data or data.cloudinit_config.all.part[1].content."""
    return ".".join([*top_block(attribute).address, *_inside(attribute)])


def _inside(attribute: Attribute) -> list[str]:
    steps, node = [attribute.name], attribute.parent
    while isinstance(node, Block) and isinstance(node.parent, Block):
        steps.insert(0, f"{node.type}[{node.parent.blocks(node.type).index(node)}]")
        node = node.parent
    return [alias_of(node), *steps] if isinstance(node, Block) and node.type == "provider" else steps


def _counterpart(module: Module, old: Attribute) -> Attribute | None:
    top = top_block(old)
    if top.type == "locals":
        return next(iter(module.local(old.name)), None)
    blocks = module.blocks(top.type, *top.labels) or module.definitions(dict(moves(module)).get(top.address, ("",)))
    attributes = (attribute for block in reversed(blocks) for attribute in block.all_attributes())
    return next((new for new in attributes if new.name == old.name and _inside(new) == _inside(old)), None)


def reader_probe(module: Module, label: str, attribute: Attribute) -> str:
    address, code = top_block(attribute).address, attribute.value.text
    repetition, key = "", ""
    for name, index in (("count", "[count.index]"), ("for_each", "[each.key]")):
        if attribute.name != "count" and (node := module.argument(address, name)):
            repetition, key = f"{name} = {node.text}", index
    for block in (block for block in attribute.ancestors() if isinstance(block, Block)):
        if block.type == "dynamic" and attribute.parent is not block and (collection := block.get("for_each")):
            code = stand_ins.for_each_block(block, collection.text, code)
    if any(ref.root == "self" for ref in attribute.references):
        code = f"[for self in [{'.'.join(address)}{key}] : ({code}\n)][0]"
    return probe(label, code, repetition)
