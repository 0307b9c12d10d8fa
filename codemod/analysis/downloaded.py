"""The modules that `terraform init` downloaded for a root module: their code, and which need the provider.

The cache outlives the code. A download counts only while a call with its source and version still leads to it.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from codemod.analysis import providers
from codemod.analysis.compatibility.versions import Constraint
from codemod.analysis.module import Module, ModuleCall
from codemod.analysis.remember import remembered
from codemod.analysis.workspace import read_module
from codemod.archived import TEMPLATE_TYPES
from codemod.hcl.scan import HclError
from codemod.hcl.template import constant
from codemod.project.files import is_within, local_source, read_bytes, real_path
from codemod.project.redact import without_credentials
from codemod.project.repository import Repository

_LONGEST_VERSION = 256


class Downloaded(NamedTuple):
    key: str  # the names of the calls that lead to it, such as "eks.node_groups"
    source: str  # without credentials
    version: str  # empty unless it came from a registry
    path: str
    needs_provider: bool

    @property
    def address(self) -> str:
        return ".".join(f"module.{name}" for name in self.key.split("."))


class Record(NamedTuple):
    """One entry of modules.json."""

    key: str
    source: str
    version: str
    path: str
    is_downloaded: bool


def downloaded_modules(root: str, fetched_in: str | None = None) -> list[Downloaded]:
    """In the order of their keys. Empty where `init` has not run. Modules of the repository itself are left out.

    `fetched_in` holds the data folder, if `root` does not.
    """
    return [
        Downloaded(key, without_credentials(source), version, path, needs_provider(path))
        for key, source, version, path, is_downloaded in current_records(root, fetched_in)
        if is_downloaded
    ]


def downloaded_calls(roots: Iterable[str]) -> set[tuple[str, str]]:
    """The caller's folder and the name of each call whose code one of these root modules has downloaded."""
    found = set()
    for root in roots:
        records = current_records(root)
        folders = {record.key: record.path for record in records}
        for record in records:
            caller, _, name = record.key.rpartition(".")
            if record.is_downloaded:
                found.add((folders[caller], name))
    return found


def modules_called(call: ModuleCall) -> list[Module]:
    """The code that `init` downloaded for a call: a copy for each root module. The call is its only caller."""
    return _copies(call.caller, call)


@remembered
def _copies(module: Module, call: ModuleCall) -> list[Module]:
    found, name = [], call.block.labels[0]
    for records in map(_records_of, module.lineage):
        keys = {f"{record.key}.{name}".lstrip(".") for record in records if record.path == module.path}
        for path in (record.path for record in records if record.key in keys and record.is_downloaded):
            with suppress(OSError):
                child = read_module(module.workspace.repository, path, TEMPLATE_TYPES)
                child.callers = [call._replace(target=child)]
                if not child.folder.errors and child.files and not any(file.damage for file in child.files):
                    found.append(child)
    return found


@remembered
def _records_of(module: Module) -> list[Record]:
    return current_records(module.path)


def current_records(root: str, fetched_in: str | None = None) -> list[Record]:
    """The root module and the entries that its code still leads to, each after its caller."""
    if not (listed := _manifest(fetched_in or root)):
        return []
    found = {"": Record("", "", "", root, False)}
    repository, modules = Repository(), dict[str, Module]()
    # A local call needs no entry: the code says where it leads.
    callers = {record.key.rpartition(".")[0] for record in listed}
    records = {key: Record(key, "", "", "", False) for key in callers} | {record.key: record for record in listed}
    for _, record in sorted(records.items()):
        key, _, name = record.key.rpartition(".")
        if name and (caller := found.get(key)):
            with suppress(OSError, HclError):
                if caller.path not in modules:
                    modules[caller.path] = read_module(repository, caller.path, TEMPLATE_TYPES)
                if current := _as_called(record, modules[caller.path], name, caller):
                    found[record.key] = current
    return list(found.values())


def _as_called(record: Record, module: Module, name: str, caller: Record) -> Record | None:
    """None if the call is gone, or asks for other code now."""
    written, version = (module.argument(("module", name), argument) for argument in ("source", "version"))
    if written is None:
        return None
    source = constant(written)
    if source is None:  # computed, as OpenTofu allows: only the engine can tell
        is_current = True
    elif path := local_source(module.path, source):
        path = path if caller.is_downloaded else real_path(path)
        record, is_current = Record(record.key, source, "", path, caller.is_downloaded), True
    else:
        is_current = record.is_downloaded and _is_copy_of(record, source, constant(version) or "")
    return record if is_current and os.path.isdir(record.path) else None


def _is_copy_of(record: Record, source: str, version: str) -> bool:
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


def module_cache(root: str) -> str:
    return os.path.abspath(os.path.join(root, os.environ.get("TF_DATA_DIR") or ".terraform", "modules"))


def _manifest(root: str) -> list[Record]:
    cache = module_cache(root)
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
    return [Record(*entry, is_within(entry[-1], cache)) for entry in sound]


def needs_provider(path: str) -> bool:
    """Code that cannot be read may."""
    try:
        return providers.needs_archived(read_module(Repository(), path, TEMPLATE_TYPES))
    except (OSError, HclError):
        return True
