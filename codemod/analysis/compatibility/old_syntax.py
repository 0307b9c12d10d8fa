"""Finds the syntax that Terraform 0.12 or 0.15 stopped taking."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from codemod.analysis.compatibility.versions import FUNCTIONS, Version
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered
from codemod.archived import TEMPLATE_TYPES
from codemod.hcl.file import HclFile
from codemod.hcl.nodes import Attribute, Block, Call, Node
from codemod.hcl.scan import HclError

QUOTED_TYPES_END: Version = (0, 15, 0)  # list() and map() went with them

_RESERVED_NAMES = ("count", "depends_on", "for_each", "lifecycle", "provider", "providers", "source", "version")
_ONLY_NESTED_BLOCKS = {"variable": ("validation",), "output": ("precondition",), "locals": (),
                       "module": ("lifecycle", "_")}  # fmt: skip
# Arguments that are maps, by how the name of a resource type starts. Only 0.11 takes them without `=`.
_MAPS = {"template_": ("vars",), "null_resource": ("triggers",), "random_": ("keepers",), "external": ("query",),
         "terraform_remote_state": ("config", "defaults")}  # fmt: skip
# A few resource types have real blocks with these names, so they count only in code with no sign of 0.12.
_USUAL_MAPS = {"aws_": ("tags",), "azurerm_": ("tags",), "google_compute_": ("labels", "metadata")}
_NO_TYPE = r"(?!\s*(?:string|number|bool|any|object|list|map|set|tuple)\b)"
# Each starts with plain text, which a search skips to quickly.
_INNER_BRACE = re.compile(r"\{(?<!\$\{)")
_QUOTED_NAME_END = re.compile(r'"[ \t]*+(?:=|/\*)')
_HINTS = [
    re.compile(r"\n[ \t]++(?:vars|triggers|keepers|config|default)[ \t]*\{"),
    re.compile(r'type[ \t]*=[ \t]*"(?:string|list|map)"'),
    re.compile(rf"list\((?<!\wlist\(){_NO_TYPE}"),
    re.compile(rf"map\((?<!\wmap\(){_NO_TYPE}"),
]


class OldSyntax(NamedTuple):
    node: Node
    what: str
    rejected_from: Version
    template_block: Block | None = None  # the block whose migration takes it away


@remembered
def old_syntax(module: Module, *, may_be_0_11: bool) -> list[OldSyntax]:
    """A module's old syntax, up to the first piece that 0.12 rejects and that no migration removes.

    Of what 0.15 rejects, one piece for each file is listed. Code that is known to be newer is only parsed where its
    text hints at some.
    """
    found = []
    for file in (file for file in module.files if not file.path.endswith(".json")):
        for piece in _in_file(file, may_be_0_11):
            found.append(piece)
            if piece.rejected_from == FUNCTIONS and not piece.template_block:
                return found
    return found


def _in_file(file: HclFile, may_be_0_11: bool) -> Iterator[OldSyntax]:
    hints = sorted(found.end() for hint in _HINTS for found in hint.finditer(file.text))
    first_of_0_15 = None
    for block in file.blocks if hints or may_be_0_11 else []:
        is_hinted = bisect_right(hints, block.start) < bisect_left(hints, block.end)
        try:
            if is_hinted or may_be_0_11:
                is_template = len(block.labels) == 2 and block.labels[0] in TEMPLATE_TYPES
                for node, what in _rejected_by_0_12(block, may_be_0_11):
                    yield OldSyntax(node, what, FUNCTIONS, block if is_template else None)
            if is_hinted and not first_of_0_15 and (first_of_0_15 := next(_rejected_by_0_15(block), None)):
                yield OldSyntax(*first_of_0_15, QUOTED_TYPES_END)
        except HclError:
            continue


def _rejected_by_0_12(block: Block, may_be_0_11: bool) -> Iterator[tuple[Node, str]]:
    name = block.labels[-1] if block.labels else ""
    if block.type == "variable" and name in _RESERVED_NAMES:
        yield block, f"a variable named {name}"
    if block.type in ("resource", "data", "module", "variable", "output") and name[:1].isdigit():
        yield block, "a name that starts with a digit"
    kind = block.labels[0] if len(block.labels) == 2 else ""
    known = _MAPS | _USUAL_MAPS if may_be_0_11 else _MAPS
    maps = [name for start, names in known.items() if kind.startswith(start) for name in names] if kind else []
    has_inner = _INNER_BRACE.search(block.source.text, block.brace + 1, block.end)
    for item in block.children if has_inner or block.mentions("lifecycle") or block.mentions("connection") else []:
        if isinstance(item, Attribute):
            if block.type == "resource" and item.name in ("lifecycle", "connection"):
                yield item, f"a {item.name} block written with ="
        elif item.type in maps or item.type not in _ONLY_NESTED_BLOCKS.get(block.type, (item.type,)):
            yield item, f"a map written as the block `{item.type} {{`"
    for attribute in block.all_attributes() if _QUOTED_NAME_END.search(block.text) else []:
        if attribute.source.text.startswith('"', attribute.start):
            yield attribute, "an argument name in quotes"


def _rejected_by_0_15(block: Block) -> Iterator[tuple[Node, str]]:
    for attribute in block.all_attributes():
        if block.type == "variable" and attribute.name == "type":
            if attribute.source.text.startswith('"', attribute.value_start):
                yield attribute, "a type in quotes"
        elif attribute.mentions("list(") or attribute.mentions("map("):
            calls = (node for node in attribute.walk() if isinstance(node, Call) and node.name in ("list", "map"))
            yield from ((call, f"a call of {call.name}()") for call in calls)
