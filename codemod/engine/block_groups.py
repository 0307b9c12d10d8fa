"""Which blocks migrate together, and the names of their replacements."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from codemod.analysis.module import Module, is_override
from codemod.analysis.providers import template_blocks
from codemod.analysis.workspace import Workspace
from codemod.engine.target import Target
from codemod.hcl.nodes import Address, Block
from codemod.hcl.spelling import spelling


class Names:
    """New addresses that are free in every module of a cluster, and the same for each of them."""

    def __init__(self, modules: list[Module]) -> None:
        self._modules = modules
        self._given: dict[tuple[Address, str], str] = {}
        self._taken: set[Address] = set()

    def claim(self, owner: Address, prefix: Address, role: str = "") -> str:
        """A name after the owner's, under a prefix such as ("local",). `role` tells one owner's names apart."""
        if (owner, role) not in self._given:
            name = owner[-1] if re.match(r"[^\W\d]", owner[-1]) else "_" + owner[-1]
            name = re.sub(r"[^\w-]", "_", f"{name}_{role}" if role else name)
            if name == "for" or not self._is_free((*prefix, name)):
                name += "" if role else {"local": "_rendered", "local_file": "_files"}.get(prefix[0], "")
            base, number = name, 1
            while not self._is_free((*prefix, name)):
                number += 1
                name = f"{base}_{number}"
            self._taken.add((*prefix, name))
            self._given[owner, role] = name
        return self._given[owner, role]

    def _is_free(self, address: Address) -> bool:
        return address not in self._taken and not any(
            module.may_define(address) or (address[0] == "local_file" and _was_in_use(module, address))
            for module in self._modules
        )


def _was_in_use(module: Module, address: Address) -> bool:
    """Whether a `moved` or `removed` block names an address. Terraform rejects a new resource there."""
    blocks = (block for member in module.lineage for kind in ("moved", "removed") for block in member.blocks(kind))
    name = re.escape(".".join(address)) + r"(?![\w-])"
    return any(re.search(name, spelling(block)) for block in blocks)


class BlockGroup:
    """All blocks of one address among modules that share files: they migrate together or not at all."""

    def __init__(self, names: Names, prefix: Address) -> None:
        self.names, self.prefix = names, prefix
        self.targets: list[Target] = []

    @property
    def replacement(self) -> Address:
        return (*self.prefix, self.names.claim(self.targets[0].address, self.prefix))


def find_block_groups(
    workspace: Workspace, modules: Iterable[Module], replacements: Mapping[str, Address]
) -> list[BlockGroup]:
    """The template blocks of these modules, in groups.

    `replacements` has each block type that a rule takes, and how its new address starts.
    """
    groups: list[BlockGroup] = []
    seen: set[Module] = set()
    for first in modules:
        if first in seen:
            continue
        cluster = [first]
        seen.add(first)
        for module in cluster:
            for file in module.files:
                others = [other for other in workspace.modules_holding(file) if other not in seen]
                if others and file.names_any(*replacements):
                    cluster += others
                    seen.update(others)
        groups += _groups_in_cluster(cluster, replacements)
    return groups


def _groups_in_cluster(cluster: list[Module], replacements: Mapping[str, Address]) -> list[BlockGroup]:
    names = Names(cluster)
    groups: dict[Address, BlockGroup] = {}
    for module in cluster:
        blocks: dict[Address, list[Block]] = {}
        for block in template_blocks(module, replacements):
            blocks.setdefault(block.address, []).append(block)
        for address, same in blocks.items():
            bases = [block for block in same if not is_override(block)] or same[:1]
            overrides = [block for block in same if block not in bases]
            group = groups.setdefault(address, BlockGroup(names, replacements[address[-2]]))
            group.targets += [Target(module, base, overrides) for base in bases]
    for group in groups.values():
        names.claim(group.targets[0].address, group.prefix)  # before any helper, whichever blocks get migrated
    return list(groups.values())
