"""Lays each unit's files and generated code over its module, as Terragrunt does before it runs Terraform.

A module gets those of all its units at once, so that one rewrite is right for each of them.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from codemod.hcl.file import decode, encode
from codemod.hcl.nodes import Address, Block, Node
from codemod.hcl.template import Tag, Template
from codemod.project.files import CODE_SUFFIXES, CONFIG_SUFFIXES, UNIT_FILE, read_bytes
from codemod.project.terragrunt import damaged
from codemod.project.terragrunt.config import UNREADABLE, Files
from codemod.project.terragrunt.damaged import DamagedUnit
from codemod.project.terragrunt.generated import GeneratedCode, code_heredoc, is_editable_name, section_at
from codemod.project.terragrunt.nearby import GENERATE_BLOCK, bearing_on
from codemod.project.terragrunt.own_repository import OwnRepository
from codemod.project.terragrunt.units import TerragruntUnit, Units, Unread
from codemod.project.terragrunt.values import Unknown, code_of
from codemod.project.terragrunt.written_files import WrittenFile, backend_file, generated_files
from codemod.project.walk import Folder
from codemod.results import Finding

if TYPE_CHECKING:
    from codemod.project.repository import Repository

_FILE_READ = re.compile(r'file\("((?:[^"\\]|\\.)*)"')


class FixedText(NamedTuple):
    """What a `generate` block writes that cannot be edited in place."""

    name: str  # of the file; empty if unknown
    text: str  # as much as is known
    path: str
    line: int


class Overlays:
    def __init__(
        self,
        repository: Repository,
        configured: list[str],
        starts: Sequence[str],
        block_types: tuple[str, ...],
        remote_calls: Mapping[str, Mapping[str, str]],
    ) -> None:
        self._repository, self._block_types = repository, block_types
        self._looks: dict[str, Folder] = {}
        self._computed: dict[Node, list[Node]] = {}
        self._findings: dict[tuple[str, Finding], None] = {}
        self._fixed: dict[TerragruntUnit, list[FixedText]] = {}
        self._fixed_over: dict[Folder, list[FixedText]] = {}
        self._over_unknown_modules: list[FixedText] = []
        self._over_releases: dict[Folder, dict[str, FixedText]] = {}
        self._own_repositories: dict[str, OwnRepository] = {}
        self._in_effect: dict[TerragruntUnit, set[tuple[str, int]]] = {}  # heredocs, by file and section
        self._disabled: set[str] = set()  # files with a `generate` that some unit does not write
        self.read_only: set[str] = set()
        files = Files(repository.names_in, repository.was_walked)

        def evaluate(folders: list[str]) -> Units:
            return Units(files, {folder: repository.top_of(folder) for folder in folders})

        folders = configured if remote_calls else bearing_on(repository, starts, configured, evaluate)
        self.units = evaluate(folders)
        own = dict(repository.folders)
        for unit in self.units.all:
            if target := remote_calls.get(unit.folder, {}).get(""):
                unit.modules.append(target)
            self._lay(unit, own)
        called = {call for folder in own.values() for call in folder.calls} | {
            path for unit in self.units.all for path in unit.modules
        }
        for unit in self.units.all:
            if unit.module and unit.folder not in called and not own.get(unit.folder, Folder("")).errors:
                repository.folders.pop(unit.folder, None)  # its files are no module of their own
        for unread in self.units.unread:
            self._note(os.path.dirname(unread.path), unread)
        self.damaged: dict[str, list[DamagedUnit]] = {}  # by each module that they may run; "" if that is unknown
        for each in self._damaged_units():
            for module in each.modules or [""]:
                self.damaged.setdefault(module, []).append(each)
        self._report_strays(set(configured).difference(folders))

    @property
    def findings(self) -> list[tuple[str, Finding]]:
        """Each with the folder whose run it concerns."""
        return list(self._findings)

    def fixed_over(self, folder: Folder) -> list[FixedText]:
        if folder not in self._fixed_over:
            texts = (fixed for unit in folder.units for fixed in self._fixed.get(unit, ()))
            self._fixed_over[folder] = list(dict.fromkeys(texts))
        return self._fixed_over[folder]

    def unparsed_over(self, folder: Folder) -> list[FixedText]:
        """The code that runs with a module and is none of its files: computed, or laid over a release of it."""
        return [*self.fixed_over(folder), *self._over_releases.get(folder, {}).values()]

    def out_of_reach(self, address: Address, folder: Folder, above: Iterable[Folder]) -> Iterator[tuple[str, int]]:
        """Where code that is computed, or that lies over an unknown module, names an address of this module.

        `above` are the modules that call it.
        """
        kind, name = map(re.escape, address[-2:])
        reference, header = (rf"{kind}{between}{name}(?![\w-])" for between in (r"\.", r'["\s]+'))
        below = [fixed for caller in above for fixed in self.fixed_over(caller) if "/" in fixed.name]
        for fixed in self.unparsed_over(folder) + below:
            if address[-1] in fixed.text and re.search(f"{reference}|{header}", fixed.text):
                yield fixed.path, fixed.line
        for fixed in [] if folder.lacks_its_module else self._over_unknown_modules:
            found = address[-1] in fixed.text and re.search(reference, fixed.text)
            if found and not re.search(header, fixed.text):
                yield fixed.path, fixed.text.count("\n", 0, found.start()) + 1

    def is_in_effect(self, block: Block, folder: Folder) -> bool:
        """False for generated code that no unit of the module writes: it is disabled, skipped or overridden."""
        path = block.source.path
        if path not in folder.laid_over or not path.endswith(".hcl"):
            return True
        section = path, section_at(block)
        return any(unit.unread or section in self._in_effect.get(unit, ()) for unit in folder.units)

    def _note(self, folder: str, unread: Unread) -> None:
        path, line, what, is_damage = unread
        finding = Finding("T930.terragrunt-unread", "note", path, line, f"not read: {what}")
        if is_damage and self._mentions_provider(encode(damaged.searchable_text(path))):
            finding = Finding(
                "T002.terragrunt-unit", "left", path, line, f"not read: {what}; it names the template provider"
            )
        self._findings[folder, finding] = None

    def _damaged_units(self) -> list[DamagedUnit]:
        """The units whose code was not read in full. One that only lacks its module is not among them."""
        units = [
            unit
            for unit in self.units.all
            if any(unread.is_damage for unread in unit.unread) or (unit.config and unit.config.unresolved_includes)
        ]
        if not units and not self.units.unread:
            return []
        others = (path for path in self._repository.files_ending(".hcl") if not path.endswith(CODE_SUFFIXES))
        shared = damaged.Texts(p for p in others if os.path.basename(p) != UNIT_FILE or p in self.units.included)
        return [
            *(damaged.of_unit(unit, shared) for unit in units),
            *(damaged.of_file(unread, shared) for unread in self.units.unread),
        ]

    def _lay(self, unit: TerragruntUnit, own: Mapping[str, Folder]) -> None:
        layers: list[Folder] = []
        try:
            layers += self._generated(unit)
            if unit.folder in own:
                self._forget_earlier_output(unit, own[unit.folder])
            self._note_overwritten(unit, own)
        except UNREADABLE as problem:
            unit.unread.append(Unread.because(problem, os.path.join(unit.folder, UNIT_FILE)))
        for unread in unit.unread:
            self._note(unit.folder, unread)
        for path in [path for path in unit.modules if not self._repository.was_walked(path)]:
            unit.modules.remove(path)
            if unit.source:
                self._note(unit.folder, Unread.at(unit.source.node, "this module, which is ignored or lies elsewhere"))
        for path in dict.fromkeys(unit.modules or [unit.folder]):
            files = [own[unit.folder]] if path != unit.folder and unit.folder in own else []
            if path in self._repository.folders or files or any(layer.mentions_provider for layer in layers):
                self._lay_over(path, unit, [*layers, *files])
        if unit.remote_source and not unit.modules:
            self._count_as_caller(unit, [*layers, *filter(None, [own.get(unit.folder)])])

    def _count_as_caller(self, unit: TerragruntUnit, layers: list[Folder]) -> None:
        """Counts a unit as a caller of the module here whose release it runs, since its ref will move on."""
        top = unit.site.top
        if top not in self._own_repositories:
            self._own_repositories[top] = OwnRepository(top)
        folder = self._repository.folders.get(self._own_repositories[top].folder_of(unit.remote_source) or "")
        if folder is None or folder.path == unit.folder:
            return
        folder.units.append(unit)
        texts = self._over_releases.setdefault(folder, {})
        for file in (file for layer in layers for file in layer.files.values() if file not in texts):
            with suppress(OSError):  # the folder's errors say so
                texts[file] = FixedText("", decode(read_bytes(file)), file, 1)

    def _lay_over(self, path: str, unit: TerragruntUnit, layers: list[Folder]) -> None:
        if path not in self._repository.folders:
            self._repository.folders[path] = Folder(path, self._block_types)
        folder = self._repository.folders[path]
        folder.units.append(unit)
        folder.lacks_its_module |= not unit.modules
        if unit.unread and path == unit.folder and (unit.source is None or not unit.modules):
            folder.lacks_its_module |= unit.config is None or bool(unit.config.unresolved_includes)
            code = (file for layer in [folder, *layers] if layer.mentions_provider for file in layer.files.values())
            with suppress(OSError):  # the folder's errors say so
                self._over_unknown_modules += [FixedText("", decode(read_bytes(file)), file, 1) for file in code]
        for layer in layers:
            folder.lay_over(layer)

    def _forget_earlier_output(self, unit: TerragruntUnit, folder: Folder) -> None:
        """Terragrunt may have generated files in the unit's folder. Those that git ignores are only written again."""
        ignored = [name for name, path in folder.files.items() if self._repository.is_ignored(path)]
        for written in generated_files(unit.config) if unit.config and ignored else ():
            if written.name in ignored and written.get("if_exists") in ("overwrite", "overwrite_terragrunt"):
                folder.files.pop(written.name, None)

    def _note_overwritten(self, unit: TerragruntUnit, own: Mapping[str, Folder]) -> None:
        """A unit's own files and its generated files replace the module's files of the same name."""
        copied = own[unit.folder].files if unit.folder in own else {}
        written = [*generated_files(unit.config), *backend_file(unit.config)] if unit.config else []
        for module in unit.modules:
            for name, path in copied.items() if module != unit.folder else ():
                if module in own and name in own[module].files:
                    own[module].overwritten.setdefault(own[module].files[name], (path, 1))
            for file in written:
                parent, name = os.path.split(os.path.normpath(os.path.join(module, file.name)))
                if parent in own and name in own[parent].files and file.may_replace_a_file:
                    own[parent].overwritten.setdefault(own[parent].files[name], Unread.at(file.place, "")[:2])

    def _takes_effect(self, unit: TerragruntUnit, file: WrittenFile) -> bool:
        if file.is_disabled:
            return False
        if not (file.keeps_an_existing_file and file.name and unit.modules):
            return True
        paths = (os.path.join(module, file.name) for module in unit.modules)
        return not all(os.path.isfile(path) and not self._repository.is_ignored(path) for path in paths)

    def _generated(self, unit: TerragruntUnit) -> Iterator[Folder]:
        """A heredoc is laid over the module even while it is disabled, so that its references stay valid."""
        for file in generated_files(unit.config) if unit.config else ():
            block, takes_effect = file.block, self._takes_effect(unit, file)
            heredoc = code_heredoc(block) if block else None
            if block and heredoc:
                path = block.source.path
                yield self._look_at(path, is_terragrunt=True)
                if not takes_effect:
                    continue
                self._in_effect.setdefault(unit, set()).add((path, self._section_of(file, heredoc)))
                if heredoc not in self._computed:
                    self._computed[heredoc] = [t.expression for t in heredoc.tags if t.expression and _may_be_code(t)]
                for node in self._computed[heredoc]:
                    self._fix(unit, ".tf", file.config.value(node), node)
            elif not takes_effect:
                self._disabled.add(file.place.source.path)
            elif place := block.get("contents") if block else file.place:
                contents = file.get("contents")
                copied = contents.file if block and isinstance(contents, Unknown) else ""
                if copied and is_editable_name(file.name) and not copied.endswith((".hcl", ".json")):
                    yield self._look_at(file.config.site.files.real(copied), is_terragrunt=False)
                else:
                    self._fix(unit, file.name, contents, place)

    @staticmethod
    def _section_of(file: WrittenFile, heredoc: Template) -> int:
        """Its place among the heredocs that make up the file's GeneratedCode."""
        return list(filter(None, map(code_heredoc, file.config.blocks("generate")))).index(heredoc)

    def _look_at(self, path: str, *, is_terragrunt: bool) -> Folder:
        if path not in self._looks:
            data = read_bytes(path)
            look = Folder(os.path.dirname(path), self._block_types)
            look.look_at(path, encode(GeneratedCode(decode(data), path).text) if is_terragrunt else data)
            look.files[os.path.basename(path)] = path
            self._looks[path] = look
            if not look.mentions_provider:
                self.read_only.add(path)  # so it need not tie the modules of all its units together
        return self._looks[path]

    def _fix(self, unit: TerragruntUnit, name: str, contents: object, written: Node) -> None:
        text = contents if isinstance(contents, str) else _known_text(code_of(contents, written))
        fixed = FixedText(name, text, *Unread.at(written, "")[:2])
        self._fixed.setdefault(unit, []).append(fixed)
        if fixed.name and not fixed.name.endswith(CONFIG_SUFFIXES):
            return
        if self._mentions_provider(encode(text)):
            message = "this generated code names the provider, and is not written where it can be edited"
            self._findings[unit.folder, Finding("T230.computed-contents", "left", fixed.path, fixed.line, message)] = (
                None
            )
        elif isinstance(contents, Unknown) and not _FILE_READ.search(contents.code) and contents.code[0] != '"':
            self._note(unit.folder, Unread.at(written, "the code that this generates"))

    def _mentions_provider(self, code: bytes) -> bool:
        look = Folder("", self._block_types)
        look.look_at("", code + b"\nprovider")  # a piece may lack the block around it
        return look.mentions_provider

    def _report_strays(self, left_out: set[str]) -> None:
        """`generate` blocks that name the provider, in files that no unit was seen to use."""
        seen = self._looks.keys() | {fixed.path for texts in self._fixed.values() for fixed in texts} | self._disabled
        seen |= {finding.path for _, finding in self._findings if finding.code == "T002"}
        resolved = {unit.config.file.source.path for unit in self.units.all if unit.config and not unit.unread}
        resolved.update(folder + os.sep + UNIT_FILE for folder in left_out)
        for path in self._repository.files_ending(".hcl"):
            if path in seen or path in resolved or path.endswith(CODE_SUFFIXES):
                continue
            with suppress(OSError):
                data = read_bytes(path)
                if (found := GENERATE_BLOCK.search(data)) and self._mentions_provider(data[found.start() :]):
                    line = data.count(b"\n", 0, found.end()) + 1
                    message = "generated code names the provider, and no unit was found that uses this file"
                    self._findings[os.path.dirname(path), Finding("T230.no-unit", "left", path, line, message)] = None


def _may_be_code(tag: Tag) -> bool:
    """Whether an interpolation starts its line, where it can add blocks or arguments."""
    text, start = tag.source.text, tag.start
    return tag.kind == "value" and not text[text.rfind("\n", 0, start) : start].strip()


def _known_text(code: str) -> str:
    """The strings of an expression, and the files that it reads."""
    texts = [code.replace("\\n", "\n").replace('\\"', '"')]
    return "\n".join(texts + [decode(read_bytes(path.replace("\\\\", "\\"))) for path in _FILE_READ.findall(code)])
