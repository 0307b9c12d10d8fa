"""Finds Terraform files that are another module's templates, as in a project generator. They must keep their bytes."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from codemod.analysis.expressions.values import ANY
from codemod.analysis.files.path_expressions import path_expressions
from codemod.analysis.files.paths import absolute_patterns, may_cover
from codemod.analysis.module import Module
from codemod.analysis.providers import is_template_block
from codemod.analysis.workspace import lone_module
from codemod.hcl.nodes import Call, Node, owner, top_block
from codemod.hcl.scan import HclError
from codemod.project.files import is_within

_renderer = lru_cache(maxsize=64)(lone_module)  # one may stand above many modules


def rendered_files(module: Module) -> dict[str, Node]:
    """The module's files that are rendered, each with the path expression that names it."""
    repository, found = module.workspace.repository, dict[str, Node]()
    for folder, way_down in repository.possible_renderers(module.path):
        other = _renderer(repository, folder)
        with suppress(HclError, OSError):  # Terraform renders nothing for such a module
            for node, pattern in _template_paths(other) if other.mentions(os.path.basename(way_down)) else ():
                if is_within(pattern.partition(ANY)[0], way_down):
                    found |= {path: node for path in module.folder.files.values() if may_cover(pattern, path)}
    return found


def _template_paths(module: Module) -> Iterator[tuple[Node, str]]:
    for node in path_expressions(module):
        is_old = is_template_block(top_block(node)) and owner(node).name in ("template", "source_dir")
        if is_old or (isinstance(node.parent, Call) and node.parent.name == "templatefile"):
            yield from ((node, pattern) for pattern in absolute_patterns(node, module))
