"""The block to rewrite, with its overrides merged, and the other copies that must change with it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from codemod.analysis.graph import all_references
from codemod.analysis.module import Module, is_override
from codemod.analysis.providers import TEMPLATE_TYPES, template_blocks
from codemod.analysis.workspace import Workspace
from codemod.hcl.nodes import Address, Attribute, Block, Item, Node, Object, Ref, owner, top_block
from codemod.hcl.template import unwrap
from codemod.lazy import cached_property

_IGNORE = re.compile(r"(?:#|//|/\*)\s*codemod:\s*ignore\b")


class Refusal(Exception):
    """Why a block stays as it is."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.code = code


class Target:
    def __init__(self, module: Module, block: Block, overrides: list[Block]) -> None:
        self.module, self.block, self.overrides = module, block, overrides
        self.kind, self.name = block.labels
        self.address = block.address

    @cached_property
    def items(self) -> dict[str, Attribute | Block]:
        """The attributes and nested blocks in force, by name; of repeated blocks, the last."""
        items = (item for block in (self.block, *self.overrides) for item in block.children)
        return {item.name if isinstance(item, Attribute) else item.type: item for item in items}

    def get(self, name: str) -> Node | None:
        item = self.items.get(name)
        return item.value if isinstance(item, Attribute) else item

    @cached_property
    def var_entries(self) -> list[Item]:
        """The vars that are written out with a known name."""
        given = self.get("vars")
        given = given and unwrap(given)
        entries = given.children if isinstance(given, Block | Object) else []
        return [entry for entry in entries if isinstance(entry, Item) and entry.name is not None]

    @property
    def is_multiple(self) -> bool:
        return "count" in self.items or "for_each" in self.items

    @cached_property
    def references(self) -> list[Ref]:
        """What refers to this block, apart from `moved` blocks."""
        return [ref for ref in all_references(self.module, self.address) if top_block(ref).type != "moved"]

    @property
    def needless_moves(self) -> list[Block]:
        """The `moved` blocks that lead to a data source. A resource's stay: state may still have its older name."""
        found: list[Block] = []
        addresses = [self.address] if self.block.type == "data" and self.module.mentions("moved") else []
        for address in addresses:
            for ref in self.module.references(address):
                if (block := top_block(ref)).type == "moved" and owner(ref).name == "to" and block not in found:
                    found.append(block)
                    addresses += [older.address for older in block.references if older.root == "data"]
        return found

    @cached_property
    def inputs(self) -> list[Ref]:
        """What this block refers to."""
        return [
            ref for name, item in self.items.items() if name not in ("provider", "lifecycle") for ref in item.references
        ]

    @property
    def has_ignore_comment(self) -> bool:
        text, position = self.block.source.text, self.block.start
        lines = [text[position : self.block.brace] + text[self.block.brace : self.block.end + 200].partition("\n")[0]]
        position = text.rfind("\n", 0, position)
        while position >= 0:
            start = text.rfind("\n", 0, position)
            line, position = text[start + 1 : position].lstrip("\ufeff \t"), start
            if not line.startswith(("#", "//", "/*")):
                break
            lines.append(line)
        inside = (line.strip() for line in self.block.text.split("\n")) if "codemod" in self.block.text else ()
        return any(map(_IGNORE.search, lines)) or any(map(_IGNORE.match, inside))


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
    """Terraform rejects a resource at an address that a `moved` or `removed` block says is vacant."""
    blocks = (block for member in module.lineage for kind in ("moved", "removed") for block in member.blocks(kind))
    name = re.escape(".".join(address)) + r"(?![\w-])"
    return any(re.search(name, block.text) for block in blocks)


class Unit:
    """All blocks of one address among modules that share files: they migrate together or not at all."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self.targets: list[Target] = []
        self.cautious = False  # set when the modules' own facts led to different code

    @property
    def prefix(self) -> Address:
        prefixes = {"template_dir": ("local_file",), "template_cloudinit_config": ("data", "cloudinit_config")}
        return prefixes.get(self.targets[0].kind, ("local",))

    @property
    def replacement(self) -> Address:
        return (*self.prefix, self.names.claim(self.targets[0].address, self.prefix))


def find_units(workspace: Workspace, modules: Iterable[Module]) -> list[Unit]:
    units: list[Unit] = []
    seen: set[Module] = set()
    for first in modules:
        if first in seen:
            continue
        cluster = [first]
        seen.add(first)
        for module in cluster:
            for file in module.files:
                others = [other for other in workspace.sharers(file) if other not in seen]
                if others and any(name in file.text for name in TEMPLATE_TYPES):
                    cluster += others
                    seen.update(others)
        units += _cluster_units(cluster)
    return units


def _cluster_units(cluster: list[Module]) -> list[Unit]:
    names = Names(cluster)
    units: dict[Address, Unit] = {}
    for module in cluster:
        blocks: dict[Address, list[Block]] = {}
        for block in template_blocks(module):
            blocks.setdefault(block.address, []).append(block)
        for address, same in blocks.items():
            bases = [block for block in same if not is_override(block)] or same[:1]
            overrides = [block for block in same if block not in bases]
            units.setdefault(address, Unit(names)).targets += [Target(module, base, overrides) for base in bases]
    for unit in units.values():
        names.claim(unit.targets[0].address, unit.prefix)  # before any helper, whichever blocks get migrated
    return list(units.values())
