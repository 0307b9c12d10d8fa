"""The provider blocks that must outlive the migration, because state names them.

State records the provider block of each resource. Terraform makes up the root's default one, and needs none for a
data source. Without any other, a plan fails with "Provider configuration not present", `removed` block or not.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from codemod.analysis import providers
from codemod.analysis.module import Module
from codemod.analysis.workspace import Workspace
from codemod.archived import PROVIDER_NAME, TEMPLATE_TYPES
from codemod.hcl.nodes import Block, Node

# Also tells a later run why the block is there, when the resources have left the code.
HOLD_COMMENT = "# State names this block. Delete it after `codemod state --apply`."

_REGISTRY_NAME = r"terraform-[^-]+-.+"


class Hold(NamedTuple):
    module: str
    is_new: bool  # a resource that it served leaves the code in this run


def held_by_state(before: Workspace, after: Workspace) -> dict[Node, Hold]:
    """Each such block of `before`."""
    modules = [m for m in before.modules.values() if m.folder.mentions_provider and not m.folder.errors]
    blocks = [(module, block) for module in modules for block in providers.configurations(module, PROVIDER_NAME)]
    held: dict[Node, Hold] = {block: Hold(owner.path, False) for owner, block in blocks if HOLD_COMMENT in block.text}
    for module in modules if blocks else []:
        if any(map(_forgets_template, module.blocks("removed"))):  # which block served it is no longer known
            above = [(owner, block) for owner, block in blocks if owner in module.lineage]
            held = {block: Hold(owner.path, False) for owner, block in above if not _is_implied(owner, block)} | held
        for alias in set(_aliases_leaving(module, after.modules[module.path])):
            served = providers.serving(module, PROVIDER_NAME, alias)
            held |= {block: Hold(owner.path, True) for owner, block in served if not _is_implied(owner, block)}
    return held


def _aliases_leaving(before: Module, after: Module) -> Iterator[str]:
    """The provider alias of each resource that leaves the code."""
    for block in providers.template_blocks(before):
        if block.type == "resource" and not after.definitions(block.address):
            chosen = before.argument(block.address, "provider")
            yield providers.name_and_alias(chosen)[1] if chosen else ""


def _is_implied(module: Module, configuration: Block) -> bool:
    """Whether Terraform does as well without the block: it is a root's default one."""
    if providers.alias_of(configuration):
        return False
    if configuration.source.path in module.folder.laid_over:
        return True
    if module.callers:
        return False
    # A file of settings that roots share makes a root of whatever links it, wherever that lies.
    return any(
        not (other.callers or _is_library(other)) for other in module.workspace.modules_holding(configuration.source)
    )


def _forgets_template(removed: Block) -> bool:
    address = removed.get("from")
    return address is not None and address.text.partition(".")[0] in TEMPLATE_TYPES


def _is_library(module: Module) -> bool:
    """Whether a module that nothing here calls is laid out to be called from other repositories."""
    top = module.top
    in_modules = "modules" in os.path.relpath(module.path, top).split(os.sep)
    return not (module.is_surely_root or module.folder.units) and (
        in_modules or bool(re.fullmatch(_REGISTRY_NAME, os.path.basename(top)))
    )
