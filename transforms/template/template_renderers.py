"""Which blocks take a file as their template, however they spell its path."""

from __future__ import annotations

import os

from codemod.analysis.module import Module
from codemod.analysis.paths import places
from codemod.analysis.providers import template_blocks
from codemod.analysis.values import is_call, origins
from codemod.hcl.nodes import Block


def has_several_renderers(module: Module, path: str) -> bool:
    """Whether one run of Terraform that includes the module may render the file for more than one block."""
    return any(
        sum(_may_render(block, member, path) for member in root.tree for block in template_blocks(member)) > 1
        for root in module.roots
    )


def _may_render(block: Block, module: Module, path: str) -> bool:
    template = block.get("template")
    for node, scope, _ in origins(template, module, inputs=True) if template else ():
        if is_call(node, "file"):
            found = places(node.children[0], scope, os.path.isfile)
            if path in map(os.path.realpath, found.named + found.matching):
                return True
    return False
