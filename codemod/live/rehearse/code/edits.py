"""What the migration edited: the places in which the new code differs from the old."""

from __future__ import annotations

import filecmp
import os
import re
from collections.abc import Iterator
from functools import cached_property

from codemod.analysis import providers
from codemod.analysis.module import Module
from codemod.hcl.nodes import Address, Attribute, Block
from codemod.live.rehearse.code.moved import Moves
from codemod.live.rehearse.code.reach import Graph, Place, calls_in
from codemod.live.stacks.code import StackCode
from codemod.project.files import CODE_SUFFIXES, is_within, relative

_COMPARED = ("resource", "data", "ephemeral", "module", "variable", "locals", "output", "provider")
_NO_VALUE = {"module": ("source", "version"), "variable": ("description",), "output": ("description", "sensitive")}
# A path as far as it is spelled out: the folder at which it starts, its fixed text, and a `$` if more follows.
_PATH = re.compile(r'(?:"\$\{path\.(\w+)\}/?|")([^"$%\\\n]*)(?:"|([$%]))|\bpath\.(\w+)')

Label = tuple[Address, str]  # a block as the new code names it, and a path inside it such as part[1].content


class Edits:
    def __init__(self, old: StackCode, new: StackCode, moves: Moves) -> None:
        self._old, self._new, self._moves = old, new, moves
        self._old_modules = {self.new_address(calls): (module, calls) for module, calls in old.loaded}
        self._new_modules = {calls: module for module, calls in new.loaded}
        self._compared_paths: dict[tuple[str, str], bool] = {}
        self._labelled: dict[tuple[Module, Address], dict[Label, list[Place]]] = {}

    def new_address(self, address: Address) -> Address:
        """Of a block or module call of the old code."""
        moved = self._moves.block(address)
        is_call = address[-2:-1] == ("module",)
        is_kept = moved != address and (self._new.holder(address) if is_call else Graph(self._new).definition(address))
        return address if is_kept else moved

    def label(self, place: Place) -> Label:
        return self.new_address(place.block), path_in_block(place.node)

    def before(self, label: Label) -> Place | None:
        """The old code's place with this label, after overrides."""
        found = self._old_places(calls_in(label[0])).get(label)
        return found[-1] if found else None

    def after(self, label: Label) -> Place | None:
        found = self._new_places(calls_in(label[0])).get(label)
        return found[-1] if found else None

    def _old_places(self, calls: Address) -> dict[Label, list[Place]]:
        return self._places(*self._old_modules[calls]) if calls in self._old_modules else {}

    def _new_places(self, calls: Address) -> dict[Label, list[Place]]:
        return self._places(self._new_modules[calls], calls) if calls in self._new_modules else {}

    def _places(self, module: Module, calls: Address) -> dict[Label, list[Place]]:
        if (module, calls) not in self._labelled:
            found = self._labelled[module, calls] = {}
            for block in (block for kind in _COMPARED for block in module.blocks(kind)):
                unused = _NO_VALUE.get(block.type, ())
                nodes: list[Attribute | Block] = [] if block.type == "locals" else [block]
                nodes += (attribute for attribute in block.all_attributes() if attribute.name not in unused)
                for place in (Place(calls, node) for node in nodes):
                    found.setdefault(self.label(place), []).append(place)
        return self._labelled[module, calls]

    @cached_property
    def in_code(self) -> list[Place]:
        """Each place that is new, gone or spelled otherwise. One that is gone has the new code's calls."""
        found = []
        for calls in {**self._new_modules, **self._old_modules}:
            old, new = self._old_modules.get(calls), self._new_modules.get(calls)
            if old and new and [file.text for file in old[0].files] == [file.text for file in new.files]:
                continue
            before, after = self._old_places(calls), self._new_places(calls)
            for label in {**after, **before}:
                if _spelling(before.get(label, [])) != _spelling(after.get(label, [])):
                    found += after.get(label) or [Place(calls, place.node) for place in before[label]]
        return found

    def in_files(self, tops: tuple[str, str]) -> Iterator[Place]:
        """The places that name a file or folder which differs. `tops` are those of the old and the new copy."""
        for calls, new in self._new_modules.items():
            if calls not in self._old_modules:
                continue
            old = self._old_modules[calls][0]
            has_moved = relative(old.path, self._old.root) != relative(new.path, self._new.root)
            for place in (place for places in self._new_places(calls).values() for place in places):
                text = place.node.text if isinstance(place.node, Attribute) else ""
                for start, name in _paths_in(text):
                    folders = (old.path, new.path) if start == "module" else (self._old.root, self._new.root)
                    if (has_moved and start == "module") or self._is_edited(tops, folders, name):
                        yield place

    def names_edited_file(self, tops: tuple[str, str], text: str) -> bool:
        """Whether the values of variables do. Code may take such a path from the folder of any module."""
        kept = self._old_modules.keys() & self._new_modules.keys()
        pairs = {(self._old_modules[calls][0].path, self._new_modules[calls].path) for calls in kept}
        return any(self._is_edited(tops, folders, name) for _, name in _paths_in(text) for folders in pairs if name)

    def _is_edited(self, tops: tuple[str, str], folders: tuple[str, str], name: str) -> bool:
        then, now = (os.path.normpath(os.path.join(folder, name)) for folder in folders)
        return is_within(then, tops[0]) and is_within(now, tops[1]) and self._differ(then, now)

    def _differ(self, old: str, new: str) -> bool:
        if (old, new) not in self._compared_paths:
            if os.path.isfile(old) and os.path.isfile(new):
                differ = not filecmp.cmp(old, new, shallow=False) or os.stat(old).st_mode != os.stat(new).st_mode
            elif os.path.isdir(old) and os.path.isdir(new):
                names = (name for name in {*os.listdir(old), *os.listdir(new)} if _is_content(name))
                pairs = ((os.path.join(old, name), os.path.join(new, name)) for name in names)
                self._compared_paths[old, new] = False  # ends a circle of links
                differ = any(self._differ(*map(os.path.realpath, pair)) for pair in pairs)
            else:
                differ = os.path.exists(old) or os.path.exists(new)
            self._compared_paths[old, new] = differ
        return self._compared_paths[old, new]

    def in_provider_versions(self) -> Iterator[Place]:
        """The resources of each provider that the new code requires or locks at another version."""
        before, after = _provider_versions(self._old), _provider_versions(self._new)
        for name in sorted(before.keys() & after.keys()):
            if before[name] != after[name]:
                yield from Graph(self._new).served_by((), name)


def path_in_block(node: Attribute | Block) -> str:
    """Such as user_data or part[1].content. Empty for a local and for a whole block."""
    steps = [node.name] if isinstance(node, Attribute) else []
    block = node.parent if isinstance(node, Attribute) else node
    while isinstance(block, Block) and isinstance(block.parent, Block):
        alike = [other for other in block.parent.blocks(block.type) if other.labels == block.labels]
        steps.insert(0, f"{'.'.join([block.type, *block.labels])}[{alike.index(block)}]")
        block = block.parent
    assert isinstance(block, Block)
    alias = providers.alias_of(block) if block.type == "provider" else ""
    return "" if block.type == "locals" else ".".join(filter(None, [alias, *steps]))


def _spelling(places: list[Place]) -> list[str]:
    nodes = (place.node for place in places)
    return [node.source.text[node.value_start : node.end] if isinstance(node, Attribute) else "" for node in nodes]


def _paths_in(code: str) -> Iterator[tuple[str, str]]:
    """Any string may be a path. One that is only partly spelled out stands for its folder."""
    for start, name, goes_on, bare in _PATH.findall(code):
        folder = os.path.dirname(name) if goes_on else name
        if start or bare or folder or (goes_on and "file" in code):
            yield start or bare, folder


def _is_content(name: str) -> bool:
    """Code is compared as code, and the rest is written by a run."""
    return not name.endswith(CODE_SUFFIXES) and not name.startswith((".terraform", ".terragrunt", ".git", ".codemod"))


def _provider_versions(code: StackCode) -> dict[str, set[str]]:
    """By the provider's name. The lock file decides, where it has an entry."""
    found: dict[str, set[str]] = {}
    for module in code.modules():
        for block in providers.requirement_blocks(module):
            for entry in block.attributes.values():
                version = providers.field(entry, "version")
                found.setdefault(entry.name, set()).update([version.text] if version else [])
    for file in code.module(code.root).lock_files:
        for block in file.blocks:
            if version := block.get("version"):
                found["".join(block.labels).rpartition("/")[2]] = {version.text}
    return found
