"""Brings values into a plan that it would not show, such as a local of a child module.

A probe is a `terraform_data` resource whose input is the value. It is only ever planned.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from codemod.analysis.module import Module
from codemod.hcl.nodes import Address, Attribute, Block, Node, owner, top_block
from codemod.live import stand_ins
from codemod.live.plan_check_model import Change, PlanFile

PREFIX = "codemod_probe"
_DEEPEST_LOCAL = 20


class Planned(NamedTuple):
    """A value with the plan's marks for its unknown parts."""

    value: Any
    unknown: Any

    def at(self, key: str | int) -> Planned:
        def inside(whole: Any) -> Any:
            if isinstance(whole, list) and isinstance(key, int):
                return whole[key] if key < len(whole) else None
            return whole.get(key) if isinstance(whole, dict) else None

        return Planned(inside(self.value), self.unknown is True or inside(self.unknown))

    @property
    def keys(self) -> list[Any]:
        if isinstance(self.value, list):
            return list(range(len(self.value)))
        return sorted({key for part in self if isinstance(part, dict) for key in part})


class Readings:
    """What the probes of one plan show."""

    def __init__(self, plan: PlanFile) -> None:
        self._found: dict[tuple[str, str], dict[Any, Planned]] = {}
        for change in filter(is_probe, plan.resources):
            value = Planned(change.after, change.change.get("after_unknown")).at("input")
            self._found.setdefault((change.module, change.resource["name"]), {})[change.resource.get("index")] = value

    def of(self, module: str, label: str) -> dict[Any, Planned]:
        """By the key of each instance. `module` is the address of a module's instance."""
        return self._found.get((module, name_for(label)), {})

    def stand_ins(self) -> Iterator[tuple[str, Planned]]:
        """The address of each, and whether state has an instance with its inputs."""
        return ((module, found[None]) for (module, name), found in self._found.items() if name == PREFIX)


def is_probe(change: Change) -> bool:
    return change.resource.get("type") == "terraform_data" and change.resource["name"].startswith(PREFIX)


def name_for(label: str) -> str:
    return f"{PREFIX}_{hashlib.sha256(label.encode()).hexdigest()[:16]}"


def probe(label: str, code: str, repetition: str = "") -> str:
    return f'resource "terraform_data" "{name_for(label)}" {{\n  {repetition}\n  input = ({code}\n)\n}}\n'


def named_successors(module: Module, block: Address, others: Collection[str]) -> list[str]:
    """What the module has under the block's name, or under one that a migration takes when that is not free.

    `others` are the names of its other blocks, which have successors of their own.
    """
    name = re.sub(r"[^\w-]", "_", block[-1] if re.match(r"[^\W\d]", block[-1]) else "_" + block[-1])
    prefixes: list[Address] = [("data", "cloudinit_config"), ("cloudinit_config",)]
    names = [name]
    if block[-2] == "template_file":
        prefixes, names = [("local",)], [name, f"{name}_rendered"]
    names += [f"{names[-1]}_{number}" for number in range(2, 10)]
    found = [(*prefix, one) for prefix in prefixes for one in names if one == name or one not in others]
    return [".".join(address) for address in found if is_defined(module, address)]


def is_defined(module: Module, address: Address) -> bool:
    return bool(module.local(address[1]) if address[0] == "local" else module.definitions(address))


def readers(old: Module, new: Module, block: Address) -> list[str] | None:
    """Each argument that read a block in the old code, for a migration that gave the block no successor by name.

    `old` has stand-ins for its blocks. None if one of them has no counterpart in the new code.
    """
    found: list[str] = []
    waiting: list[Address] = [("module", stand_ins.call_name(block))]
    for address in waiting:
        for attribute in dict.fromkeys(map(owner, old.references(address))):
            top, label = top_block(attribute), _label(attribute)
            if attribute.name == "depends_on" or top.type in ("moved", "removed"):
                continue
            if top.type == "module" and top.labels[0].startswith(stand_ins.PREFIX):
                waiting += [top.address] * (top.address not in waiting)
            elif _find(new, label):
                found.append(label)
            elif top.type == "locals" and len(waiting) < _DEEPEST_LOCAL:
                waiting.append(("local", attribute.name))
            else:
                return None
    return list(dict.fromkeys(found))


def reader_probe(module: Module, label: str) -> str:
    if not (attribute := _find(module, label)):
        return ""
    address = top_block(attribute).address
    repeated = (name for name in ("count", "for_each") if attribute.name not in ("count", "for_each"))
    repetition = "".join(f"{name} = {node.text}" for name in repeated if (node := module.argument(address, name)))
    code = attribute.value.text
    for block in (block for block in attribute.ancestors() if isinstance(block, Block)):
        if block.type == "dynamic" and attribute.parent is not block and (collection := block.get("for_each")):
            name = iterator.text if (iterator := block.get("iterator")) else block.labels[0]
            code = f"[for {name} in [for k, v in ({collection.text}\n) : {{ key = k, value = v }}] : ({code}\n)]"
    return probe(label, code, repetition)


def _label(attribute: Attribute) -> str:
    """Such as aws_instance.web.user_data or data.cloudinit_config.all.part[1].content."""
    top = top_block(attribute)
    if top.type == "locals":
        return f"local.{attribute.name}"
    steps: list[str] = [attribute.name]
    node: Node | None = attribute.parent
    while isinstance(node, Block) and isinstance(node.parent, Block):
        steps.insert(0, f"{node.type}[{node.parent.blocks(node.type).index(node)}]")
        node = node.parent
    return ".".join([*top.address, *steps])


def _find(module: Module, label: str) -> Attribute | None:
    names = tuple(label.split("."))
    if names[0] == "local":
        return next(iter(module.local(names[1])), None)
    for block in reversed(module.definitions(names[: 3 if names[0] == "data" else 2])):
        for attribute in block.all_attributes():
            if _label(attribute) == label and not any(ref.root == "self" for ref in attribute.references):
                return attribute
    return None
