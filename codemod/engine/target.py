"""The block to rewrite, with its overrides merged."""

from __future__ import annotations

import re

from codemod.analysis.compatibility.language_version import LanguageVersion, language_version
from codemod.analysis.dependencies.graph import all_references
from codemod.analysis.module import Module
from codemod.hcl.nodes import Attribute, Block, Item, Node, Object, Ref, owner, top_block
from codemod.hcl.template import unwrap
from codemod.lazy import cached_property

_IGNORE = re.compile(r"(?:#|//|/\*)\s*codemod:\s*ignore\b")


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

    @cached_property
    def language(self) -> LanguageVersion:
        return language_version(self.block, self.module)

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

    @cached_property
    def inputs_through_locals(self) -> list[Ref]:
        """What this block refers to, and what the locals among that refer to in turn."""
        refs = list(self.inputs)
        for ref in refs:
            items = self.module.local(ref.address[-1]) if ref.root == "local" else []
            refs += [inner for item in items for inner in item.references if inner not in refs]
        return refs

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
