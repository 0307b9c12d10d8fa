"""The modules that `terraform init` downloaded for a root module: their code, and which need the provider.

The cache outlives the code. A download counts only while a call with its source and version still leads to it.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from codemod.analysis import providers
from codemod.analysis.compatibility.versions import Constraint
from codemod.analysis.module import Module, ModuleCall
from codemod.analysis.remember import remembered
from codemod.analysis.workspace import read_module
from codemod.archived import TEMPLATE_TYPES
from codemod.hcl.nodes import Node
from codemod.hcl.scan import HclError
from codemod.hcl.template import constant
from codemod.project.files import TERRAGRUNT_CACHE, is_within, local_source, read_bytes, real_path
from codemod.project.redact import without_credentials
from codemod.project.repository import Repository
from codemod.results import Download

if TYPE_CHECKING:
    from codemod.project.terragrunt.units import TerragruntUnit
    from codemod.project.walk import Folder

_LONGEST_VERSION = 256


class Downloaded(NamedTuple):
    key: str  # the names of the calls that lead to it, such as "eks.node_groups"
    source: str  # without credentials
    version: str  # empty unless it came from a registry
    path: str
    needs_provider: bool

    @property
    def address(self) -> str:
        return ".".join(f"module.{name}" for name in self.key.split(".") if name) or "terraform.source"


def downloaded_modules(root: str, fetched_in: str | None = None, data_folder: str = "") -> list[Downloaded]:
    """A root module's downloads, in the order of their keys.

    Empty where `init` has not run. Modules of the repository itself are left out. `fetched_in` holds the data folder,
    if `root` does not. `data_folder` takes the place of TF_DATA_DIR.
    """
    return inspected(current_records(root, fetched_in, data_folder))


def downloads_of(module: Module) -> list[Downloaded]:
    """The downloads in every cache that the module has."""
    return [found for cache in caches_of(module) for found in inspected(cache)]


def inspected(records: Iterable[Download]) -> list[Downloaded]:
    return [
        Downloaded(one.key, without_credentials(one.source), one.version, one.path, needs_provider(one.path))
        for one in records
        if one.is_downloaded
    ]


def downloaded_calls(roots: Iterable[Module]) -> set[tuple[str, str]]:
    """The caller's folder and the name of each call whose code one of these root modules has downloaded."""
    found = set()
    for records in (cache for root in roots for cache in caches_of(root)):
        folders = {record.key: record.path for record in reversed(records)}
        for record in records:
            caller, _, name = record.key.rpartition(".")
            if record.is_downloaded:
                found.add((folders[caller], name))
    return found


def may_have_caches(repository: Repository, folder: Folder) -> bool:
    return bool(folder.units) or repository.may_be_initialised(folder) or folder.path in repository.fetched


@remembered
def caches_of(module: Module) -> list[list[Download]]:
    """What is current in its own data folder, in those of the Terragrunt units that run it, and in this run's."""
    repository = module.workspace.repository
    found = [current_records(module.path, module=module)] if repository.may_be_initialised(module.folder) else []
    for unit in module.folder.units:
        if TERRAGRUNT_CACHE not in repository.names_in(unit.site.folder):
            continue
        if unit.module:
            from codemod.project.terragrunt.cache import copies_of_local_module

            found += [
                current_records(module.path, copy, module=module) for copy in copies_of_local_module(unit, module.path)
            ]
        elif module.folder.lacks_its_module:
            found.append(unit_records(unit))
    if fetched := repository.fetched.get(module.path):
        found.append([Download("", "", "", module.path, False), *fetched])
    return list(filter(None, found))


def unit_records(unit: TerragruntUnit) -> list[Download]:
    """The remote module that a unit runs, and those that it calls, if Terragrunt's cache holds that very version."""
    from codemod.project.terragrunt.cache import copy_of_remote_module

    if not (folder := copy_of_remote_module(unit)):
        return []
    nested = [record._replace(is_downloaded=True) for record in current_records(folder)[1:]]
    return [Download("", unit.remote_source, "", folder, True), *nested]


def modules_called(call: ModuleCall) -> list[Module]:
    """The code that `init` downloaded for a call: a copy for each root module. The call is its only caller."""
    return _copies(call.caller, call)


@remembered
def _copies(module: Module, call: ModuleCall) -> list[Module]:
    found, name = [], call.block.labels[0]
    for records in (cache for member in module.lineage for cache in caches_of(member)):
        keys = {f"{record.key}.{name}".lstrip(".") for record in records if record.path == module.path}
        for path in (record.path for record in records if record.key in keys and record.is_downloaded):
            with suppress(OSError):
                child = read_module(module.workspace.repository, path, TEMPLATE_TYPES)
                child.callers = [call._replace(target=child)]
                if not child.folder.errors and child.files and not any(file.damage for file in child.files):
                    found.append(child)
    return found


def current_records(
    root: str, fetched_in: str | None = None, data_folder: str = "", *, module: Module | None = None
) -> list[Download]:
    """The root module and the entries that its code still leads to, each after its caller.

    `module` is the root module, if it has been read already.
    """
    if not (listed := _manifest(fetched_in or root, data_folder)):
        return []
    found = {"": Download("", "", "", root, False)}
    repository, modules = Repository(), {root: module} if module else {}
    # A local call needs no entry: the code says where it leads.
    callers = {record.key.rpartition(".")[0] for record in listed}
    records = {key: Download(key, "", "", "", False) for key in callers} | {record.key: record for record in listed}
    for _, record in sorted(records.items()):
        key, _, name = record.key.rpartition(".")
        if name and (caller := found.get(key)):
            with suppress(OSError, HclError):
                if caller.path not in modules:
                    modules[caller.path] = read_module(repository, caller.path, TEMPLATE_TYPES)
                if current := _as_called(record, modules[caller.path], name, caller):
                    found[record.key] = current
    return list(found.values())


def _as_called(record: Download, module: Module, name: str, caller: Download) -> Download | None:
    """The record of a download as its call stands now. None if the call is gone, or asks for other code."""
    written, version = (module.argument(("module", name), argument) for argument in ("source", "version"))
    if written is None:
        return None
    source = known_text(written, module)
    if source is None:  # it depends on a variable: only the engine can tell
        is_current = True
    elif path := local_source(module.path, source):
        path = path if caller.is_downloaded else real_path(path)
        record, is_current = Download(record.key, source, "", path, caller.is_downloaded), True
    else:
        record = record._replace(constraint=(version and known_text(version, module)) or "")
        is_current = record.is_downloaded and _is_copy_of(record, source, record.constraint)
    return record if is_current and os.path.isdir(record.path) else None


def known_text(argument: Node, module: Module) -> str | None:
    """A call's `source` or `version`. OpenTofu lets it come from locals, and from variables, which anyone may set."""
    if (text := constant(argument)) is not None:
        return text
    from codemod.analysis.expressions.values import ANY, patterns

    texts = patterns(argument, module)
    return texts[0] if len(texts) == 1 and ANY not in texts[0] else None


def _is_copy_of(record: Download, source: str, version: str) -> bool:
    from codemod.project.module_source import ModuleSource

    wanted, held = ModuleSource.of(source, version), ModuleSource.of(record.source, record.version)
    if (wanted.kind, wanted.package, wanted.folder) != (held.kind, held.package, held.folder):
        return False
    return allows_release(wanted.pin, held.pin) if wanted.kind == "registry" else wanted.pin == held.pin


def allows_release(constraint: str, version: str) -> bool:
    """Whether a module's `version` argument takes this release. A pre-release must be asked for by name."""
    if "-" in version or "-" in constraint:
        return constraint.strip("=v ") == version.removeprefix("v")
    clauses, exact = Constraint(constraint).clauses, Constraint(version).clauses
    return all(exact and clause.allows(exact[0].version) for clause in clauses)


def module_cache(root: str, data_folder: str = "") -> str:
    data_folder = data_folder or os.environ.get("TF_DATA_DIR") or ".terraform"
    return os.path.abspath(os.path.join(root, data_folder, "modules"))


def _manifest(root: str, data_folder: str) -> list[Download]:
    cache = module_cache(root, data_folder)
    manifest = os.path.join(cache, "modules.json")
    if not os.path.isfile(manifest):
        return []
    import json

    try:
        listed = [
            (str(m["Key"]), str(m["Source"]), str(m.get("Version", "")), os.path.abspath(os.path.join(root, m["Dir"])))
            for m in json.loads(read_bytes(manifest))["Modules"]
        ]
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return []  # a cache that Terraform itself would rebuild
    sound = (entry for entry in sorted(listed) if "".join(entry).isprintable() and len(entry[2]) < _LONGEST_VERSION)
    return [Download(*entry, is_within(entry[-1], cache)) for entry in sound]


def needs_provider(path: str) -> bool:
    """Whether the module in a folder needs the provider. Code that cannot be read counts as needing it."""
    try:
        module = read_module(Repository(), path, TEMPLATE_TYPES)
        if module.folder.mentions_provider and TERRAGRUNT_CACHE in path:
            from codemod.project.terragrunt.cache import added_by_terragrunt

            for name in added_by_terragrunt(path, module.folder.files):
                del module.folder.files[name]
        return providers.needs_archived(module)
    except (OSError, HclError):
        return True
