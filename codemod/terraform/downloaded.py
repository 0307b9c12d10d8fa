"""The modules that `terraform init` downloaded for a root module, and which of them need the provider."""

from __future__ import annotations

import os
from typing import NamedTuple

from codemod.files import CONFIG_SUFFIXES, is_within, read_bytes
from codemod.hcl.file import code_file, decode
from codemod.hcl.nodes import Block
from codemod.hcl.scan import HclError
from codemod.redact import without_credentials
from codemod.terraform import providers


class Downloaded(NamedTuple):
    key: str  # the names of the calls that lead to it, such as "eks.node_groups"
    source: str  # without credentials
    version: str  # empty unless it came from a registry
    path: str
    needs_provider: bool

    @property
    def address(self) -> str:
        return ".".join(f"module.{name}" for name in self.key.split("."))


def downloaded_modules(root: str) -> list[Downloaded]:
    """In the order of their keys. Empty where `init` has not run. Modules of the repository itself are left out."""
    data_folder = os.path.abspath(os.path.join(root, os.environ.get("TF_DATA_DIR") or ".terraform"))
    manifest = os.path.join(data_folder, "modules", "modules.json")
    if not os.path.isfile(manifest):
        return []
    import json

    try:
        records = [
            (str(m["Key"]), str(m["Source"]), str(m.get("Version", "")), os.path.abspath(os.path.join(root, m["Dir"])))
            for m in json.loads(read_bytes(manifest))["Modules"]
        ]
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return []  # a cache that Terraform itself would rebuild
    return [
        Downloaded(key, without_credentials(source), version, path, _needs_provider(path))
        for key, source, version, path in sorted(records)
        if is_within(path, data_folder)
    ]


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
