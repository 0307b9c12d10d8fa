"""Where a module declares a provider, and which versions of it may run."""

from __future__ import annotations

import os
from collections.abc import Iterator

from codemod.discover import CONFIG_SUFFIXES, read_bytes
from codemod.hcl.file import HclFile, decode
from codemod.hcl.nodes import Attribute, Block, Node, Object
from codemod.hcl.template import constant
from codemod.terraform.module import Module
from codemod.terraform.versions import Constraint

TEMPLATE_TYPES = ("template_file", "template_dir", "template_cloudinit_config")


def is_template_block(block: Block) -> bool:
    return block.type in ("data", "resource") and len(block.labels) == 2 and block.labels[0] in TEMPLATE_TYPES


def template_blocks(module: Module) -> list[Block]:
    """The provider's blocks in file order, those inside `check` blocks too."""
    found: list[Block] = []
    for file in module.files:
        if any(name in file.text for name in TEMPLATE_TYPES):
            for block in file.blocks:
                found += filter(is_template_block, block.blocks("data") if block.type == "check" else [block])
    return found


def requirement_blocks(module: Module) -> list[Block]:
    return [inner for block in module.blocks("terraform") for inner in block.blocks("required_providers")]


def field(entry: Attribute, name: str) -> Node | None:
    value = entry.value
    if isinstance(value, Object):
        return next((item.value for item in value.items if item.name == name), None)
    return value if name == "version" else None


def source_of(entry: Attribute) -> str:
    """Such as "hashicorp/local", without a registry's host."""
    source = (constant(field(entry, "source")) or entry.name).lower()
    return "/".join(["hashicorp", *source.split("/")][-2:])


def requirements(module: Module, provider: str) -> list[Attribute]:
    """The entries for a provider type, whatever their local name and whoever publishes it."""
    if not module.mentions("required_providers"):
        return []
    entries = (entry for block in requirement_blocks(module) for entry in block.attributes.values())
    return [entry for entry in entries if provider in entry.text and source_of(entry).endswith("/" + provider)]


def local_names(module: Module, provider: str) -> set[str]:
    return {provider, *(entry.name for entry in requirements(module, provider))}


def configurations(module: Module, provider: str) -> list[Block]:
    return [block for name in sorted(local_names(module, provider)) for block in module.blocks("provider", name)]


def lock_entries(module: Module, provider: str) -> list[Block]:
    files = (file for file in module.lock_files if f'/{provider}"' in file.text)
    return [block for file in files for block in file.blocks if "".join(block.labels).endswith("/" + provider)]


def constraint(module: Module, provider: str) -> Constraint:
    """What this module alone asks of a provider's version."""
    key = ("constraint", provider)
    if key not in module.memo:
        values = [field(entry, "version") for entry in requirements(module, provider)]
        values += [block.get("version") for block in configurations(module, provider) + lock_entries(module, provider)]
        module.memo[key] = Constraint(",".join(constant(value) or "" for value in values))
    found: Constraint = module.memo[key]
    return found


def downloaded_users(folder: str) -> Iterator[tuple[str, str]]:
    """The key and source of each module in `.terraform` that still has a template block."""
    manifest = os.path.join(folder, ".terraform", "modules", "modules.json")
    if not os.path.isfile(manifest):
        return
    import json

    try:
        records = [(m["Key"], m["Source"], m["Dir"]) for m in json.loads(read_bytes(manifest))["Modules"]]
    except (OSError, ValueError, KeyError, TypeError):
        return  # a cache that Terraform itself would rebuild
    for key, source, path in sorted(records):
        path = os.path.join(folder, path)
        if ".terraform" in os.path.relpath(path, folder).split(os.sep) and _has_template_block(path):
            yield key, source


def _has_template_block(folder: str) -> bool:
    from codemod.hcl.json_file import JsonFile

    names = os.listdir(folder) if os.path.isdir(folder) else []
    for path in (os.path.join(folder, name) for name in names if name.endswith(CONFIG_SUFFIXES)):
        text = decode(read_bytes(path)) if os.path.isfile(path) else ""
        file = JsonFile if path.endswith(".json") else HclFile
        if "template_" in text and any(map(is_template_block, file(text, path).blocks)):
            return True
    return False
