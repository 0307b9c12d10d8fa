"""The modules that `terraform init` downloaded for a root module: their code, and which need the provider."""

from __future__ import annotations

import os
from typing import NamedTuple

from codemod.analysis import providers
from codemod.analysis.module import Module, ModuleCall
from codemod.analysis.providers import TEMPLATE_TYPES
from codemod.analysis.workspace import lone_module
from codemod.hcl.file import code_file, decode
from codemod.hcl.nodes import Block
from codemod.hcl.scan import HclError
from codemod.project.files import CONFIG_SUFFIXES, is_within, read_bytes
from codemod.project.redact import without_credentials
from codemod.project.walk import Folder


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
        Downloaded(key, without_credentials(source), version, path, _needs_provider(path))
        for key, source, version, path, is_downloaded in _records(root)
        if is_downloaded
    ]


def modules_called(call: ModuleCall) -> list[Module]:
    """The code that `init` downloaded for a call: a copy for each root module. The call is its only caller."""
    caller, name = call.caller, call.block.labels[0]
    if ("downloaded", name) not in caller.memo:
        found = []
        for records, key in _keys(caller):
            wanted = f"{key}.{name}" if key else name
            for record in records:
                if record.key == wanted and record.is_downloaded and (child := _read_module(record.path, call)):
                    child.memo["manifest keys"] = [(records, wanted)]
                    found.append(child)
        caller.memo["downloaded", name] = found
    known: list[Module] = caller.memo["downloaded", name]
    return known


def _keys(module: Module) -> list[tuple[list[_Record], str]]:
    """Each manifest that lists this module, and its key there."""
    if "manifest keys" not in module.memo:
        for root in module.lineage:
            if "manifest" not in root.memo:
                root.memo["manifest"] = _records(root.path)
        manifests = [root.memo["manifest"] for root in module.lineage]
        module.memo["manifest keys"] = [
            (records, record.key) for records in manifests for record in records if record.path == module.path
        ]
    known: list[tuple[list[_Record], str]] = module.memo["manifest keys"]
    return known


def _read_module(path: str, call: ModuleCall) -> Module | None:
    folder = Folder(path, TEMPLATE_TYPES)
    try:
        for entry in list(os.scandir(path)):
            if entry.name.endswith(CONFIG_SUFFIXES) and not entry.name.startswith("."):
                folder.add(entry)
    except OSError:
        return None
    if folder.errors or not folder.files:
        return None
    module = lone_module(call.caller.workspace.repository, folder)
    module.callers = [call._replace(target=module)]
    return None if any(file.damage for file in module.files) else module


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


def _needs_provider(folder: str) -> bool:
    for name in os.listdir(folder) if os.access(os.path.join(folder, ""), os.R_OK) else []:
        if name.endswith(CONFIG_SUFFIXES) and not name.startswith("."):
            path = os.path.join(folder, name)
            try:
                text = decode(read_bytes(path))
                if "template" in text and any(map(_names_provider, code_file(text, path).blocks)):
                    return True
            except (OSError, HclError):
                continue  # Terraform cannot load this file either
    return False


def _names_provider(block: Block) -> bool:
    """A declaration alone is enough to make `init` fetch the provider."""
    if block.type == "terraform":
        entries = (entry for inner in block.blocks("required_providers") for entry in inner.attributes.values())
        return any(providers.source_of(entry) == "hashicorp/template" for entry in entries)
    if block.type == "provider":
        return block.labels == ("template",)
    return any(map(providers.is_template_block, block.blocks("data") if block.type == "check" else [block]))
