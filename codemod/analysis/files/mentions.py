"""Which module a text outside the Terraform code means by an address. Many modules use the same names."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import lru_cache

from codemod.analysis.module import Module
from codemod.analysis.providers import template_blocks
from codemod.analysis.remember import remembered
from codemod.analysis.workspace import Workspace, lone_module
from codemod.hcl.scan import HclError
from codemod.project.files import is_within, up_from
from codemod.project.other_text import Mention
from codemod.project.repository import Repository
from codemod.project.walk import Folder


def may_mean(mention: Mention, module: Module) -> bool:
    """Unless it lies in another repository, or a module nearer to it has a block of that address."""
    folder, branch = os.path.dirname(mention.path), None
    if module.workspace.repository.top_of(folder) != module.top:
        return False
    while not is_within(module.path, folder):
        folder, branch = os.path.dirname(folder), folder
    return branch is None or not _is_defined_under(module.workspace, branch, mention.address)


@remembered
def _is_defined_under(workspace: Workspace, tree: str, address: str) -> bool:
    for folder in _provider_users_by_tree(workspace.repository).get(tree, []):
        with suppress(OSError, HclError):
            module = lone_module(workspace.repository, folder)
            blocks = template_blocks(module) if module.mentions(address.partition(".")[2]) else []
            if any(".".join(block.labels) == address for block in blocks):
                return True
    return False


@lru_cache(maxsize=1)
def _provider_users_by_tree(repository: Repository) -> dict[str, list[Folder]]:
    """The modules that mention the provider, under their own folder and each one above it."""
    found: dict[str, list[Folder]] = {}
    for path, folder in repository.folders.items():
        for tree in up_from(path) if folder.mentions_provider and not folder.errors else ():
            found.setdefault(tree, []).append(folder)
    return found
