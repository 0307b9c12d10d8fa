"""A repository's modules as one side has them. Paths are those of the working tree, wherever the files are."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

from codemod.hcl.body import read_attributes
from codemod.hcl.file import HclFile, code_file, decode
from codemod.hcl.nodes import Address, Attribute, Block, Call, Conditional, Node, Ref
from codemod.hcl.scan import HclError
from codemod.hcl.template import constant, unwrap
from codemod.project.files import CONFIG_SUFFIXES, is_within, local_source, read_bytes, real_path
from codemod.project.walk import Folder
from codemod.verify.trees import Tree

_MOST_ALTERNATIVES = 32


def kind_of(address: Address) -> str:
    """The type of a resource or a data source."""
    return address[-2] if len(address) == 2 + (address[:1] == ("data",)) else ""


def is_override(path: str) -> bool:
    return f"_{os.path.basename(path).removesuffix('.json').rpartition('.')[0]}".endswith("_override")


def is_set(node: Node | None) -> bool:
    return node is not None and node.text.strip('"') == "true"


class Snapshot:
    """One side's modules, listed under `listed_at`. `edited` has new contents of files; None deletes one."""

    def __init__(
        self, tree: Tree, listed_at: str, folders: Mapping[str, Folder], edited: Mapping[str, bytes | None]
    ) -> None:
        self.tree, self._listed_at, self.folders, self.edited = tree, listed_at, folders, edited
        self._modules: dict[str, ModuleCopy] = {}

    def on_disk(self, path: str) -> str:
        return self._listed_at + path[len(self.tree.top) :] if is_within(path, self.tree.top) else path

    def in_working_tree(self, path: str) -> str:
        return self.tree.top + path[len(self._listed_at) :] if is_within(path, self._listed_at) else path

    def read(self, path: str) -> str:
        real = real_path(self.on_disk(path))
        return decode((self.edited[real] or b"") if real in self.edited else read_bytes(real))

    def module(self, path: str) -> ModuleCopy:
        if path not in self._modules:
            self._modules[path] = ModuleCopy(self, path)
        return self._modules[path]


class ModuleCopy:
    """One module, as one side has it."""

    def __init__(self, snapshot: Snapshot, path: str) -> None:
        self.snapshot, self.path = snapshot, path
        self.folder = snapshot.folders.get(snapshot.on_disk(path)) or Folder(path)

    @cached_property
    def files(self) -> list[HclFile]:
        """The code, in the order in which Terraform merges it. A linked file has the path of its target."""
        added = {os.path.basename(path): path for path in self.snapshot.edited if os.path.dirname(path) == self.path}
        paths = {} if self.folder.errors else added | self.folder.files
        names = sorted((name for name in paths if name.endswith(CONFIG_SUFFIXES)), key=lambda n: (is_override(n), n))
        placed = (self.snapshot.in_working_tree(paths[name]) for name in names)
        return [code_file(text, path) for path in placed if (text := self.snapshot.read(path))]

    @cached_property
    def definitions(self) -> dict[Address, list[Block | Attribute]]:
        """The top-level blocks and the locals, each followed by its overrides."""
        found: dict[Address, list[Block | Attribute]] = {}
        for block in (block for file in self.files for block in file.blocks):
            with suppress(HclError):
                for item in block.children if block.type == "locals" else [block, *_data_in_check(block)]:
                    found.setdefault(item.address if isinstance(item, Block) else ("local", item.name), []).append(item)
        return found

    def blocks(self, address: Address) -> list[Block]:
        return [item for item in self.definitions.get(address, []) if isinstance(item, Block)]

    def arguments(self, address: Address, name: str) -> list[Node]:
        """Each definition of an argument, or of a local's "value". 0.11 could write a map as a block."""
        items = self.definitions.get(address, []) if address[0] != "local" or name == "value" else []
        values = (
            i.value if isinstance(i, Attribute) else i.get(name) or next(iter(i.blocks(name)), None) for i in items
        )
        return [value for value in values if value]

    def argument(self, address: Address, name: str) -> Node | None:
        return next(reversed(self.arguments(address, name)), None)

    def requirements(self, provider: str) -> list[Node]:
        lists = (inner for block in self.blocks(("terraform",)) for inner in block.blocks("required_providers"))
        return [value for block in lists if (value := block.get(provider))]

    def repetition(self, address: Address) -> str | None:
        names = ("for_each", "count") if self.blocks(address) else ()
        return next((name for name in names if self.arguments(address, name)), None)

    def alternatives(self, node: Node) -> list[Node]:
        """Some expressions whose value it may have, seen through locals, defaults and conditions."""
        found, waiting, seen = list[Node](), [node], set[Node]()
        while waiting and len(found) < _MOST_ALTERNATIVES:
            if (node := unwrap(waiting.pop())) in seen:
                continue
            seen.add(node)
            if isinstance(node, Conditional) or (isinstance(node, Call) and node.name in ("coalesce", "try", "toset")):
                waiting += node.children[isinstance(node, Conditional) :]
            elif isinstance(node, Ref) and node.root == "local" and not node.rest:
                waiting += self.arguments(node.address, "value")[-1:]
            else:
                found.append(node)
                if isinstance(node, Ref) and node.root == "var" and not node.rest:
                    waiting += self.arguments(node.address, "default")[-1:]
        return found

    @cached_property
    def callers(self) -> list[tuple[ModuleCopy, Address]]:
        snapshot = self.snapshot
        folders = sorted(path for path, folder in snapshot.folders.items() if self.folder.path in folder.calls)
        modules = (snapshot.module(snapshot.in_working_tree(path)) for path in folders)
        return [(module, call) for module in modules for call, child in module.children.items() if child is self]

    @cached_property
    def children(self) -> dict[Address, ModuleCopy]:
        found = {}
        for address in (address for address in self.definitions if address[0] == "module"):
            with suppress(HclError):
                if path := local_source(self.folder.path, constant(self.argument(address, "source")) or ""):
                    found[address] = self.snapshot.module(self.snapshot.in_working_tree(real_path(path)))
        return found

    @property
    def shows_it_is_a_root(self) -> bool:
        settings = self.blocks(("terraform",))
        has_backend = any(block.blocks("backend") or block.blocks("cloud") for block in settings)
        return has_backend or bool(self.variable_files) or any(found[0] == "provider" for found in self.definitions)

    @cached_property
    def lineage(self) -> list[ModuleCopy]:
        """The module and its first caller, and so on up to a root module."""
        chain = [self]
        while caller := next((module for module, _ in chain[-1].callers if module not in chain), None):
            chain.append(caller)
        return chain

    @cached_property
    def variable_files(self) -> dict[str, dict[str, Attribute]]:
        """The values in each .tfvars file beside the code."""
        found, folder = {}, self.snapshot.on_disk(self.path)
        for name in sorted(os.listdir(folder) if os.path.isdir(folder) else []):
            if name.endswith((".tfvars", ".tfvars.json")):
                with suppress(HclError, OSError):
                    path = os.path.join(self.path, name)
                    found[name] = read_attributes(code_file(self.snapshot.read(path), path))
        return found


def _data_in_check(block: Block) -> list[Block]:
    return block.blocks("data") if block.type == "check" else []
