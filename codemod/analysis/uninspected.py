"""The remote modules whose code is not here, and which may therefore need the provider unseen."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from codemod.analysis.downloaded import downloaded_calls, known_text, may_have_caches, unit_records
from codemod.analysis.module import Module
from codemod.analysis.workspace import lone_module, read_module
from codemod.archived import TEMPLATE_TYPES
from codemod.hcl.nodes import Block
from codemod.hcl.scan import GAP, HclError
from codemod.hcl.template import constant
from codemod.parallel import spread, workers_for
from codemod.project.files import CONFIG_SUFFIXES, TERRAGRUNT_CACHE, local_source
from codemod.project.redact import without_credentials
from codemod.project.repository import Repository
from codemod.project.scope import Scope
from codemod.project.walk import Folder

if TYPE_CHECKING:
    from codemod.project.terragrunt.units import TerragruntUnit

_FOLDERS_WORTH_A_WORKER = 64
_SOURCE_FIRST = re.compile(rf'\{{{GAP}source\s*=\s*"([^"$%\\\n]*)"[ \t]*\r?\n')
_REMOTE_SOURCE = r'source"?\s*[=:]\s*+(?!"\.\.?[/\\"])|source\s*/\*'


class Uninspected(NamedTuple):
    path: str
    line: int
    address: str  # empty for a Terragrunt unit
    source: str  # without credentials


def under(root: Module) -> list[Uninspected]:
    """The uninspected remote modules that a root module or its local modules call."""
    downloaded = downloaded_calls(root.tree)
    return [found for module in root.tree for found in _calls(module, module.blocks("module"), downloaded)]


def in_scope(scope: Scope, most_jobs: int | None) -> list[Uninspected]:
    repository = scope.repository
    roots = (folder for folder in repository.folders.values() if may_have_caches(repository, folder))
    downloaded = downloaded_calls(
        lone_module(repository, folder) for folder in roots if folder.may_call_remote or folder.calls
    )

    def calls_in(folder: Folder) -> list[Uninspected]:
        with suppress(OSError):  # it went away since the walk
            module = lone_module(repository, folder)
            return list(_calls(module, _blocks_to_look_at(module), downloaded))
        return []

    folders = [f for f in repository.folders.values() if f.may_call_remote and scope.reaches(f) and not f.errors]
    jobs = min(most_jobs or len(folders), workers_for(len(folders), _FOLDERS_WORTH_A_WORKER))
    found = [call for calls in spread(calls_in, folders, jobs) for call in calls]
    units = (unit for unit in repository.units if not unit.module and scope.includes(unit.folder))
    sources = [(unit.source, unit.remote_source) for unit in units if not _is_in_cache(unit)]
    stacked = repository.terragrunt.units.remote_units if repository.terragrunt else []
    sources += [(setting, "") for setting in stacked if scope.includes(setting.path)]
    for setting, text in sources:
        if setting:
            source = text or constant(setting.node) or setting.node.text
            found.append(Uninspected(setting.path, setting.line, "", without_credentials(source)))
    return [each for each in found if not scope.is_ignored(each.path)]


def _is_in_cache(unit: TerragruntUnit) -> bool:
    """Whether Terragrunt has downloaded the unit's module, and `init` all that it calls."""
    if not os.path.isdir(os.path.join(unit.site.folder, TERRAGRUNT_CACHE)) or not (records := unit_records(unit)):
        return False
    with suppress(OSError):  # `init` lists the modules only once it has them all
        return len(records) > 1 or not read_module(Repository(), records[0].path, TEMPLATE_TYPES).blocks("module")
    return False


def _blocks_to_look_at(module: Module) -> list[Block]:
    """Only the files with a remote call are read, unless another file may add to a call or stand in for it."""
    folder = module.folder
    if folder.laid_over or any(".tofu" in name or "override." in name for name in folder.files):
        return module.blocks("module")
    paths = (folder.files[name] for name in sorted(folder.calling_files) if name.endswith(CONFIG_SUFFIXES))
    return [block for path in paths for block in module.workspace.file(path).blocks_of_type("module")]


def _calls(module: Module, blocks: list[Block], downloaded: set[tuple[str, str]]) -> Iterator[Uninspected]:
    by_name: dict[str, list[Block]] = {}
    for block in (block for block in blocks if len(block.labels) == 1):
        by_name.setdefault(block.labels[0], []).append(block)
    for name, same in by_name.items():
        if (module.path, name) in downloaded or name in module.folder.remote_calls:
            continue
        try:
            source = _source_of(same, module)
        except HclError:
            continue  # Terraform cannot load this code either
        if source and not local_source(module.path, source):
            for block in same:
                file = block.source
                yield Uninspected(file.path, file.line(block.start), f"module.{name}", without_credentials(source))


def _source_of(blocks: list[Block], module: Module) -> str:
    """The source of a call with its overrides, or "" if it is plainly local. Most calls need no parsing."""
    if plain := _SOURCE_FIRST.match(blocks[-1].source.text, blocks[-1].brace):
        return plain[1]
    if not any(re.search(_REMOTE_SOURCE, block.text) for block in blocks):
        return ""
    written = next(filter(None, (block.get("source") for block in reversed(blocks))), None)
    return (known_text(written, module) or written.text) if written else ""
