"""The modules that `terraform init` downloaded for a root module: their code, and which need the provider."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from codemod.analysis import providers
from codemod.analysis.module import Module, ModuleCall
from codemod.analysis.remember import remembered
from codemod.analysis.workspace import read_module
from codemod.archived import PROVIDER_SOURCE, TEMPLATE_TYPES
from codemod.hcl.nodes import Attribute, Node
from codemod.hcl.scan import HclError
from codemod.project.files import is_within, read_bytes
from codemod.project.redact import without_credentials
from codemod.project.repository import Repository


class Downloaded(NamedTuple):
    key: str  # the names of the calls that lead to it, such as "eks.node_groups"
    source: str  # without credentials
    version: str  # empty unless it came from a registry
    path: str
    needs_provider: bool

    @property
    def address(self) -> str:
        return ".".join(f"module.{name}" for name in self.key.split("."))


class _Record(NamedTuple):
    key: str
    source: str
    version: str
    path: str
    is_downloaded: bool


def downloaded_modules(root: str) -> list[Downloaded]:
    """In the order of their keys. Empty where `init` has not run. Modules of the repository itself are left out."""
    return [
        Downloaded(key, without_credentials(source), version, path, needs_provider(path))
        for key, source, version, path, is_downloaded in _records(root)
        if is_downloaded
    ]


def downloaded_calls(roots: Iterable[str]) -> set[tuple[str, str]]:
    """The caller's folder and the name of each call whose code one of these root modules has downloaded."""
    found = set()
    for root in roots:
        records = _records(root)
        folders = {"": root} | {record.key: record.path for record in records}
        for record in records:
            caller, _, name = record.key.rpartition(".")
            if record.is_downloaded and caller in folders and os.path.isdir(record.path):
                found.add((folders[caller], name))
    return found


def modules_called(call: ModuleCall) -> list[Module]:
    """The code that `init` downloaded for a call: a copy for each root module. The call is its only caller."""
    return _copies(call.caller, call)


@remembered
def _copies(module: Module, call: ModuleCall) -> list[Module]:
    found, name = [], call.block.labels[0]
    for records in map(_manifest, module.lineage):
        keys = {f"{record.key}.{name}".lstrip(".") for record in records if record.path == module.path}
        for path in (record.path for record in records if record.key in keys and record.is_downloaded):
            with suppress(OSError):
                child = read_module(module.workspace.repository, path, TEMPLATE_TYPES)
                child.callers = [call._replace(target=child)]
                if not child.folder.errors and child.files and not any(file.damage for file in child.files):
                    found.append(child)
    return found


@remembered
def _manifest(module: Module) -> list[_Record]:
    return _records(module.path)


def _records(root: str) -> list[_Record]:
    data_folder = os.path.abspath(os.path.join(root, os.environ.get("TF_DATA_DIR") or ".terraform"))
    manifest = os.path.join(data_folder, "modules", "modules.json")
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
    return [_Record(*entry, is_within(entry[-1], data_folder)) for entry in sorted(listed)]


def needs_provider(path: str) -> bool:
    try:
        module = read_module(Repository(), path, TEMPLATE_TYPES)
    except OSError:
        return False  # `init` downloads it again
    try:
        return module.folder.mentions_provider and not all(_is_fork(node) for node, _ in providers.uses(module))
    except (OSError, HclError):
        return True


def _is_fork(use: Node) -> bool:
    return isinstance(use, Attribute) and providers.source_of(use) != PROVIDER_SOURCE
