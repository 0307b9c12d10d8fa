"""One module: its blocks, references and callers. Each question parses only the blocks that can answer it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from codemod.analysis.remember import remembered, remembered_in_cycles
from codemod.hcl.body import read_attributes
from codemod.hcl.file import HclFile
from codemod.hcl.nodes import Address, Attribute, Block, Node, Ref, Source, top_block
from codemod.hcl.scan import GAP, NAME_PART, HclError
from codemod.hcl.template import constant
from codemod.lazy import cached_property
from codemod.project.files import (
    CODE_SUFFIXES,
    CONFIG_SUFFIXES,
    LOCAL_SOURCE,
    LOCK_FILE,
    TEST_SUFFIXES,
    is_within,
    relative,
)
from codemod.project.walk import Folder

if TYPE_CHECKING:
    from codemod.analysis.workspace import Workspace
    from codemod.project.terragrunt.overlay import FixedText

_OVERRIDE = r"(?:^|[_/\\])override\.(?:tf|tofu)(?:\.json)?$"
_ASSIGNED_NAME = re.compile(rf'(?<!{NAME_PART})({NAME_PART}++)"?\s*+(?:=|/\*)')
_DOT_NAME = re.compile(rf"{GAP}\.{GAP}({NAME_PART}++)")
_NEXT_NAME = re.compile(rf"(\.\*|\[[\w.*]+\])?\.([a-z]{NAME_PART}*+)")
_WITH_A_TYPE = ("resource", "data", "ephemeral")
_ROOT_MARKERS = (LOCK_FILE, ".terraform", "terraform.tfstate", "terraform.tfvars")


def is_override(node: Node) -> bool:
    return _is_override_file(node.source.path)


def _is_override_file(path: str) -> bool:
    return "override." in path and bool(re.search(_OVERRIDE, path))


def _reads_another_part(file: HclFile, position: int, reading: Sequence[str | None]) -> bool:
    steps = _NEXT_NAME.match(file.searchable, position)
    depth = int(bool(steps and steps[1]))
    wanted = reading[depth] if steps and len(reading) > depth and reading[:depth] == (None,) * depth else None
    return bool(steps and wanted and wanted != steps[2])


def _is_called_with_count(module: Module) -> bool:
    return any(call.caller.is_multiple(call.block.address) for call in module.callers)


def _is_called_optionally(module: Module) -> bool:
    return any(call.caller.is_optional(call.block.address) for call in module.callers)


def _calls_with_depends_on(module: Module) -> list[ModuleCall]:
    return [call for call in module.callers if call.block.mentions("depends_on")]


class ModuleCall(NamedTuple):
    caller: Module
    block: Block
    target: Module | None  # None: not a folder of this repository


class Module:
    def __init__(self, workspace: Workspace, folder: Folder) -> None:
        self.workspace, self.folder, self.path = workspace, folder, folder.path
        self.names = workspace.repository.names_in(folder.path)
        self.answers: dict[object, object] = {}  # of @remembered functions
        self._blocks: dict[Address, list[Block]] = {}

    def _files_ending(self, suffixes: tuple[str, ...]) -> list[HclFile]:
        paths = [real for _, real in sorted(item for item in self.folder.files.items() if item[0].endswith(suffixes))]
        for path in sorted(self.folder.laid_over.difference(paths)) if self.folder.laid_over else ():
            # A `generate` block makes configuration of a file, whatever its name.
            if path.endswith(suffixes) or (suffixes == CONFIG_SUFFIXES and not path.endswith(CODE_SUFFIXES)):
                paths.append(path)
        return [self.workspace.file(path) for path in sorted(paths, key=_is_override_file)]

    @cached_property
    def files(self) -> list[HclFile]:
        """Configuration files, overrides last. Those that its Terragrunt units add count as its own."""
        return self._files_ending(CONFIG_SUFFIXES)

    @cached_property
    def lock_files(self) -> list[HclFile]:
        return self._files_ending((LOCK_FILE,))

    @cached_property
    def test_files(self) -> list[HclFile]:
        tests = self.workspace.modules.get(os.path.join(self.path, "tests"))
        return self._files_ending(TEST_SUFFIXES) + (tests._files_ending(TEST_SUFFIXES) if tests else [])

    @cached_property
    def test_blocks(self) -> list[Block]:
        """The top-level blocks of test files whose references are to this module."""
        found = []
        others = self.workspace.possible_callers.get(self.path, [])
        parents = [self.workspace.modules.get(os.path.dirname(other.path)) for other in others]
        for tested in dict.fromkeys(filter(None, [self, *others, *parents])):
            for block in (block for file in tested.test_files for block in file.blocks):
                sources = [constant(other.get("source")) for other in block.blocks("module")]
                if (self.workspace.module_at(tested.path, sources[0] or "") if sources else tested) is self:
                    found.append(block)
        return found

    @cached_property
    def top(self) -> str:
        return self.workspace.repository.top_of(self.path)

    def show(self, path: str) -> str:
        """A path for a message, seen from the top of the repository."""
        return relative(path, self.top)

    def place(self, node: Node) -> str:
        return f"{self.show(node.source.path)}:{node.source.line(node.start)}"

    @remembered
    def files_with(self, text: str) -> list[HclFile]:
        return [file for file in self.files if text in file.searchable]

    def mentions(self, text: str) -> bool:
        return bool(self.files_with(text))

    def blocks(self, block_type: str, *labels: str) -> list[Block]:
        """The top-level blocks whose header starts this way, overrides last."""
        header, named_at = (block_type, *labels), 2 if block_type in _WITH_A_TYPE else 1
        if header not in self._blocks and (kind := header[:named_at]) not in self._blocks:
            files = self.files_with(kind[1]) if kind[1:] else self.files
            found = [block for file in files for block in file.blocks_of_type(block_type)]
            if block_type in ("terraform", "provider") and (overlays := self.workspace.repository.terragrunt):
                found = [block for block in found if overlays.is_in_effect(block, self.folder)]
            self._blocks[kind] = found = [b for b in found if b.labels[:1] == kind[1:]] if kind[1:] else found
            for block in found if len(kind) == named_at else ():
                if len(block.labels) == named_at:
                    self._blocks.setdefault((block_type, *block.labels), []).append(block)
        return self._blocks.setdefault(header, [])

    def definitions(self, address: Address) -> list[Block]:
        if address[0] in ("data", "ephemeral", "module", "output"):
            return self.blocks(*address) if len(address) == (3 if address[0] in _WITH_A_TYPE else 2) else []
        if len(address) != 2 or address[0] in ("local", "path", "count", "each", "self", "terraform"):
            return []
        return self.blocks("variable", address[1]) if address[0] == "var" else self.blocks("resource", *address)

    @remembered
    def argument(self, address: Address, name: str) -> Node | None:
        """An argument of the block at this address, after overrides."""
        for block in reversed(self.definitions(address)):
            if value := block.get(name):
                return value
        return None

    def is_multiple(self, address: Address) -> bool:
        return bool(self.argument(address, "count") or self.argument(address, "for_each"))

    @remembered
    def is_optional(self, address: Address) -> bool:
        """Whether the block may have no instance: by count, for_each, or OpenTofu's `enabled`."""
        settings = (inner for block in self.definitions(address) for inner in block.blocks("lifecycle"))
        return self.is_multiple(address) or any(inner.get("enabled") for inner in settings)

    def attributes_read(self, ref: Ref) -> list[str]:
        """The names that follow a block's address, without an instance's key as in `module.call.key.name`."""
        steps = ref.rest[1:] if ref.rest and self.argument(ref.address, "for_each") else ref.rest
        return [step.name for step in steps if step.kind == "attribute"]

    @cached_property
    def _locals_blocks(self) -> dict[str, list[Block]]:
        found: dict[str, list[Block]] = {}
        for block in self.blocks("locals"):
            for name in set(_ASSIGNED_NAME.findall(block.source.text, block.start, block.end)):
                found.setdefault(name, []).append(block)
        return found

    def local(self, name: str) -> list[Attribute]:
        """The definitions in force: one, or more where a .tofu file or a unit's file stands in for another."""
        found = [block.attributes[name] for block in self._locals_blocks.get(name, []) if name in block.attributes]
        is_overridden = found and is_override(found[-1]) and found[-1].source.path not in self.folder.laid_over
        return found[-1:] if is_overridden else found

    def may_define(self, address: Address) -> bool:
        """Whether the address is taken, or might be by code that cannot be read."""
        word = "locals" if address[0] == "local" else address[-2]
        if any(address[-1] in text for text in self._damaged_code_with(word)):
            return True
        before, after = (r"(?<![\w.-])", r"\s*=") if address[0] == "local" else (rf'{word}["\s]+', r"(?![\w-])")
        if any(re.search(before + re.escape(address[-1]) + after, code.text) for code in self.unparsed_with(word)):
            return True
        try:
            return bool(self.local(address[1]) if address[0] == "local" else self.definitions(address))
        except HclError:
            return True

    @remembered
    def unparsed_with(self, word: str) -> list[FixedText]:
        """The code with this word that Terragrunt adds to the module, and that is none of its files."""
        overlays = self.workspace.repository.terragrunt
        return [code for code in overlays.unparsed_over(self.folder) if word in code.text] if overlays else []

    @remembered
    def _damaged_code_with(self, word: str) -> list[str]:
        return [file.searchable[part.start : part.end] for file in self.files_with(word) for part in file.damage]

    def references(self, address: Address, reading: Sequence[str | None] = ()) -> list[Ref]:
        """Every reference to an address. Raises HclError if unreadable code could hide one.

        `reading` is a part of its value, such as (None, "id"). References that plainly read another part may be left
        out.
        """
        places = self._places(address[-2]).get(address[-1], [])
        places = (
            [(file, end) for file, end in places if not _reads_another_part(file, end, reading)] if reading else places
        )
        attributes = dict.fromkeys(filter(None, (file.attribute_at(end - 1) for file, end in places)))
        found = [ref for attribute in attributes for ref in attribute.references_by_address.get(address, [])]
        return [
            ref for ref in found if not ref.source.path.endswith(TEST_SUFFIXES) or top_block(ref) in self.test_blocks
        ]

    def attributes_naming(self, address: Address) -> Iterator[Attribute]:
        """The attributes that spell the address anywhere, even inside a string."""
        places = self._places(address[-2]).get(address[-1], [])
        yield from dict.fromkeys(filter(None, (file.attribute_at(end - 1) for file, end in places)))

    @remembered
    def _places(self, word: str) -> dict[str, list[tuple[HclFile, int]]]:
        """Where each `word.name` in the text ends, by name."""
        found: dict[str, list[tuple[HclFile, int]]] = {}
        tests = [block.source for block in self.test_blocks if isinstance(block.source, HclFile)]
        for file in dict.fromkeys([*self.files, *self.test_files, *tests]):
            position = 0
            while (position := file.searchable.find(word, position)) >= 0:
                if dotted := _DOT_NAME.match(file.searchable, position + len(word)):
                    found.setdefault(dotted[1], []).append((file, dotted.end()))
                position += len(word)
        return found

    def call(self, name: str) -> ModuleCall | None:
        blocks = self.blocks("module", name)
        if not blocks:
            return None
        source = constant(self.argument(("module", name), "source")) or ""
        remote = self.workspace.modules.get(self.folder.remote_calls.get(name, ""))
        return ModuleCall(self, blocks[0], remote or self.workspace.module_at(self.path, source))

    @cached_property
    def calls(self) -> list[ModuleCall]:
        names = dict.fromkeys(block.labels[0] for block in self.blocks("module") if block.labels)
        return list(filter(None, map(self.call, names)))

    @cached_property
    def _calls_by_folder_name(self) -> dict[Module | None, list[str]]:
        """Call names by their target, from the text alone, so that unrelated calls are never parsed."""
        found: dict[Module | None, list[str]] = {}
        for block in self.blocks("module"):
            for source in re.findall(LOCAL_SOURCE, block.text):
                found.setdefault(self.workspace.module_at(self.path, source), []).extend(block.labels[:1])
        for name, path in self.folder.remote_calls.items():
            found.setdefault(self.workspace.modules.get(path), []).append(name)
        return found

    @cached_property
    def callers(self) -> list[ModuleCall]:
        calls = (
            other.call(name)
            for other in self.workspace.possible_callers.get(self.path, [])
            if other is not self and not other.folder.errors
            for name in dict.fromkeys(other._calls_by_folder_name.get(self, []))
        )
        return [call for call in calls if call and call.target is self]

    @cached_property
    def lineage(self) -> list[Module]:
        """This module and every module that calls it, directly or not."""
        found = {self: None}
        stack = [self]
        while stack:
            for call in stack.pop().callers:
                if call.caller not in found:
                    found[call.caller] = None
                    stack.append(call.caller)
        return list(found)

    @remembered_in_cycles(lambda *_: [])
    def lineage_where(self, test: Callable[[Module], object]) -> list[Module]:
        """The modules of its lineage that pass a test. Each module is tested once, however many lie below it.

        `test` must be the same function each time, so no lambda.
        """
        above = chain.from_iterable(call.caller.lineage_where(test) for call in self.callers)
        return list(dict.fromkeys([self, *above] if test(self) else above))

    @cached_property
    def calls_above(self) -> list[ModuleCall]:
        """Each call on a way from a root to this module."""
        return [call for member in self.lineage for call in member.callers]

    @property
    def calls_above_with_depends_on(self) -> list[ModuleCall]:
        return [
            call for member in self.lineage_where(_calls_with_depends_on) for call in _calls_with_depends_on(member)
        ]

    @property
    def is_downloaded_by_a_caller(self) -> bool:
        """Whether a caller downloads the module. Its path.module is then in that caller's cache, and not here."""
        return any(call.block.labels[0] in call.caller.folder.remote_calls for call in self.calls_above)

    @property
    def may_be_called_with_count(self) -> bool:
        """Whether a call on the way to it has count or for_each."""
        return bool(self.lineage_where(_is_called_with_count))

    @cached_property
    def may_have_no_instances(self) -> bool:
        return bool(self.lineage_where(_is_called_optionally))

    @cached_property
    def tree(self) -> list[Module]:
        """This module and every module here that it calls, directly or not."""
        found, seen = [self], {self, None}
        for module in found:
            children = [child for child in module._calls_by_folder_name if child not in seen]
            found += [child for child in children if child and not child.folder.errors]
            seen.update(children)
        return found

    @cached_property
    def roots(self) -> list[Module]:
        return [module for module in self.lineage if module.may_be_root] or [self]

    def position_under(self, root: Module) -> str:
        """What path.module is when Terraform runs in `root`."""
        return relative(self.path, root.path)

    @cached_property
    def may_be_root(self) -> bool:
        return not self.callers or self.keeps_state

    @cached_property
    def is_surely_root(self) -> bool:
        """Whether the module is a root module. One that nothing here calls may still have external callers."""
        return not self.callers and self.looks_like_root and all(u.folder == self.path for u in self.folder.units)

    @property
    def looks_like_root(self) -> bool:
        return not self.names.isdisjoint(_ROOT_MARKERS) or self.keeps_state

    @cached_property
    def keeps_state(self) -> bool:
        settings = self.blocks("terraform")
        has_backend = any(block.blocks("backend") or block.blocks("cloud") for block in settings)
        return has_backend or "terraform.tfstate" in self.names or bool(self.folder.units)

    @cached_property
    def variable_files(self) -> list[dict[str, Attribute]]:
        """The values in the module's .tfvars files."""
        found = []
        folders = dict.fromkeys([self.path, *(unit.folder for unit in self.folder.units)])
        paths = [path for folder in folders for path in self._variable_file_paths(folder)]
        for path in dict.fromkeys([*paths, *(path for unit in self.folder.units for path in unit.variable_files)]):
            try:
                file = self.workspace.file(path)
                found.append(read_attributes(Source(file.text, file.path)))
            except (OSError, HclError):
                continue  # only a source of likely values: the variable stays unknown either way
        return found

    def _variable_file_paths(self, folder: str) -> Iterator[str]:
        """The .tfvars files in a folder, and in the folders under it that are not modules, such as env/prod.tfvars."""
        repository = self.workspace.repository
        for name in sorted(repository.names_in(folder)):
            path = folder + os.sep + name
            if name.endswith((".tfvars", ".tfvars.json")):
                yield path
            elif repository.was_walked(path) and not any(
                n.endswith(CONFIG_SUFFIXES) for n in repository.names_in(path)
            ):
                yield from self._variable_file_paths(path)

    def _inputs(self, variable: str) -> list[Node]:
        """The distinct values that Terragrunt units give a variable."""
        return list(
            {node.text: node for unit in reversed(self.folder.units) for node in unit.inputs(variable)}.values()
        )

    @cached_property
    def _unit_folders(self) -> list[tuple[Module, list[str]]]:
        """Each module that units run on the way to this one, and the folders that are copied over it."""
        runners = (member for member in self.lineage if member.folder.units)
        return [(member, sorted({unit.folder for unit in member.folder.units} - {member.path})) for member in runners]

    def with_overlays(self, pattern: str, wildcard: str) -> list[str]:
        """An absolute path, and the files of Terragrunt units that are copied to it."""
        found, names_in, is_always_covered = [], self.workspace.repository.names_in, False
        for module, folders in self._unit_folders:
            if folders and is_within(pattern, module.path) and (inside := pattern[len(module.path) + 1 :]):
                first = inside.partition(os.sep)[0]
                if wildcard in first:
                    having = [f for f in folders if not all(name.endswith(".hcl") for name in names_in(f))]
                else:
                    having = [folder for folder in folders if first in names_in(folder)]
                paths = (os.path.join(folder, inside) for folder in having)
                copied = [path for path in paths if wildcard in path or os.path.exists(path)]
                is_always_covered |= len(copied) == len(folders) and wildcard not in pattern
                found += copied
        return found if is_always_covered and not os.path.exists(pattern) else [pattern, *found]

    @remembered
    def given_values(self, variable: str) -> list[tuple[Node, Module]]:
        """Each value that this repository gives an input variable, and the module that holds it."""
        own = [self.argument(("var", variable), "default")]
        own += [values[variable].value for values in self.variable_files if variable in values]
        own += self._inputs(variable) if self.folder.units else []
        passed = [(call.caller.argument(call.block.address, variable), call.caller) for call in self.callers]
        return [(node, module) for node, module in [*((node, self) for node in own), *passed] if node]
