"""What one module holds, as far as `init` cares: whether it needs the provider, and what it calls."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from codemod.analysis import providers
from codemod.analysis.downloaded import known_text
from codemod.analysis.module import Module
from codemod.analysis.workspace import Workspace, file_from, read_module
from codemod.archived import TEMPLATE_DIR, TEMPLATE_TYPES
from codemod.hcl.file import decode
from codemod.hcl.scan import HclError
from codemod.hcl.template import constant
from codemod.project.files import local_source
from codemod.project.module_source import ModuleSource
from codemod.project.redact import without_credentials
from codemod.project.repository import Repository
from codemod.project.walk import Folder

if TYPE_CHECKING:
    from codemod.project.terragrunt.units import TerragruntUnit


class NotRead(Exception):
    """A module cannot be fetched or parsed. The message is a clause without credentials."""


class Missing(NotRead):
    """A package has no module in that folder."""


class Call(NamedTuple):
    """A `module` block, or the `source` of a Terragrunt unit."""

    caller: str  # the folder of the module or unit
    name: str  # empty for a unit
    source: str  # as written, so it may hold credentials: show `public_source`
    version: str = ""
    path: str = ""  # with `line`, where the version or the ref is written
    line: int = 0
    is_computed: bool = False  # `source` is an expression that we cannot evaluate

    @property
    def address(self) -> str:
        return f"module.{self.name}" if self.name else "terraform.source"

    @property
    def is_local(self) -> bool:
        return local_source(".", self.source) is not None

    @property
    def public_source(self) -> str:
        return without_credentials(self.source)

    @property
    def target(self) -> ModuleSource:
        return ModuleSource.of(self.source, self.version)


class Contents(NamedTuple):
    needs_provider: bool
    calls: list[Call]
    template_dirs: set[str]  # the addresses that its resources or its `removed` blocks name
    providers: dict[str, str]  # the version constraint of each that it needs, by NAMESPACE/NAME


PackageReader = Callable[[str], Contents]  # given a folder of one release of a package, such as "." or "modules/auth"


def calls_of(module: Module) -> Iterator[Call]:
    """The local ones too."""
    for name in dict.fromkeys(block.labels[0] for block in module.blocks("module") if block.labels):
        source, version = (module.argument(("module", name), argument) for argument in ("source", "version"))
        if source:
            pin, text = version or source, known_text(source, module)
            constraint = known_text(version, module) if version else ""
            place = pin.source.path, pin.source.line(pin.start)
            is_computed = text is None or constraint is None
            yield Call(module.path, name, text or source.text, constraint or "", *place, is_computed)


def call_of_unit(unit: TerragruntUnit) -> Call | None:
    """None if the unit runs a module of this repository."""
    if not unit.source or (unit.module and not unit.remote_source):
        return None
    source = unit.remote_source or unit.source.node.text
    return Call(unit.folder, "", source, "", unit.source.path, unit.source.line, not unit.remote_source)


def contents_of(module: Module) -> Contents:
    if not (module.folder.files or module.folder.laid_over):
        raise Missing("its folder has no Terraform file")
    if module.folder.errors:
        error = module.folder.errors[0]
        raise NotRead(f"{os.path.basename(error.path)}: {error.message}")
    try:
        needs_provider = providers.needs_archived(module)
        hidden = [] if needs_provider else [file for file, _ in providers.unreadable_uses(module)]
        for file in module.files:
            hidden += [file for part in file.damage if "source" in file.searchable[part.start : part.end]]
        if hidden:
            raise NotRead(f"{os.path.basename(hidden[0].path)} does not parse")
        folders = {".".join(block.address) for block in module.blocks("resource", TEMPLATE_DIR)}
        folders |= {gone.text for block in module.blocks("removed") if (gone := block.get("from"))}
        return Contents(needs_provider, list(calls_of(module)), folders, _providers_of(module))
    except (OSError, HclError, RecursionError):
        raise NotRead("its code does not parse") from None


def _providers_of(module: Module) -> dict[str, str]:
    entries = {
        entry.name: entry for outer in providers.requirement_blocks(module) for entry in outer.attributes.values()
    }
    blocks = (block for kind in ("resource", "data", "provider") for block in module.blocks(kind))
    used = {block.labels[0].partition("_")[0] for block in blocks if block.labels}
    found = {f"hashicorp/{name}": "" for name in sorted(used - entries.keys() - {"terraform"})}
    for entry in entries.values():
        found[providers.source_of(entry)] = constant(providers.field(entry, "version")) or ""
    return found


def contents_of_folder(folder: str) -> Contents:
    try:
        return contents_of(read_module(Repository(), folder, TEMPLATE_TYPES))
    except OSError:
        raise Missing("its folder is missing") from None


def contents_of_files(files: Mapping[str, bytes]) -> Contents:
    """For a module that is on no disk."""
    path = os.path.join(os.devnull, "module")
    folder = Folder(path, TEMPLATE_TYPES)
    for name, data in files.items():
        folder.files[name] = os.path.join(path, name)
        folder.look_at(name, data)
    parsed = [file_from(decode(data), folder.files[name]) for name, data in files.items()]
    return contents_of(Workspace(Repository(), [folder]).after(parsed).modules[path])
