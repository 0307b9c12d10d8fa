"""The expressions of a module that may name a file or a folder."""

from __future__ import annotations

import re

from codemod.analysis.module import Module
from codemod.analysis.remember import remembered
from codemod.hcl.nodes import Call, Node
from codemod.hcl.scan import GAP

_PATH_ARGUMENT = r"(?:\w+_)?(?:source|filename|file|dir|path|context|chart|script)s?"
_CALLS_FILE = rf"file\w*+{GAP}\("
_MAY_READ = r"file|source|dir|path|context|chart|script|command"


def calls_a_file_function(node: Node) -> bool:
    """Whether an expression may call a file function, judged by its text alone."""
    return bool(re.search(_CALLS_FILE, node.text))


@remembered
def path_expressions(module: Module) -> list[Node]:
    found: list[Node] = []
    for block in (block for file in module.files for block in file.blocks):
        if block.type in ("terraform", "variable") or not re.search(_MAY_READ, block.text):
            continue
        for attribute in block.all_attributes():
            is_module_source = block.type == "module" and attribute.name == "source"
            is_path = attribute.name == "command" or re.fullmatch(_PATH_ARGUMENT, attribute.name)
            if is_path and block.type != "locals" and not is_module_source:
                found.append(attribute.value)
            for node in attribute.walk() if calls_a_file_function(attribute) else []:
                if isinstance(node, Call) and node.children and re.match("(template)?file", node.name):
                    found.append(node.children[0])
    return found
