"""T405: a destination cannot move while a path that would not move with it leads there."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator

from codemod.analysis.expressions.values import patterns
from codemod.analysis.files.paths import absolute_patterns
from codemod.analysis.module import Module
from codemod.hcl.nodes import Call, Node
from codemod.hcl.template import Template
from codemod.project.files import is_within, relative


def has_other_paths_into(module: Module, folder: str, moving: Collection[Node]) -> bool:
    """Whether a string other than the `moving` ones leads into the folder, as a path or inside a command."""
    spellings = [folder, *(relative(folder, root.path) for root in module.roots)]
    in_text = re.compile(rf"(?:{'|'.join(map(re.escape, spellings))})(?![\w.-])")
    for other in module.workspace.modules.values():
        for string in _strings_with(other, os.path.basename(folder)):
            if not any(inner in moving for inner in string.walk()):
                if any(is_within(path, folder) for path in absolute_patterns(string, other)):
                    return True
                if any(map(in_text.search, patterns(string, other))):
                    return True
    return False


def _strings_with(module: Module, word: str) -> Iterator[Node]:
    for file in [] if module.folder.errors else module.files:
        for found in re.finditer(re.escape(word), file.searchable):
            if attribute := file.attribute_at(found.start()):
                yield from (
                    node for node in attribute.walk() if isinstance(node, Template | Call) and word in node.text
                )
