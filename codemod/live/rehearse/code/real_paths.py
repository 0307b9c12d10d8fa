"""Makes `abspath` and `path.cwd` give in the private copy what they give in the checkout.

Otherwise a text that holds such a path would differ from state. A path that the plan could write to is left alone.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from codemod.archived import TEMPLATE_TYPES
from codemod.engine.edits import Edit
from codemod.hcl.nodes import Call, Node, Ref
from codemod.hcl.template import quote
from codemod.live.rehearse.code.reach import Graph, Place
from codemod.live.stacks.code import StackCode

_FILE_FUNCTION = re.compile(r"file\w*|templatefile")
_ONLY_RENDER = ("cloudinit_config", "aws_iam_policy_document", *TEMPLATE_TYPES)


def real_path_edits(code: StackCode, prefix: str, *, has_same_files: bool) -> list[Edit]:
    """`prefix` is the copy's. `has_same_files`: but for code, the checkout has the files that the copy has."""
    is_safe: dict[Node, bool] = {}  # in every call of its module
    for module, calls in code.loaded:
        may_read = has_same_files and not code.is_downloaded(module)
        for file in (file for file in module.files if file.names_any("abspath", "cwd")):
            for place in (Place(calls, attribute) for block in file.blocks for attribute in block.all_attributes()):
                if nodes := list(_absolute_paths(place.node)):
                    flow = Graph(code).value_flow([place])
                    is_text = not any(map(_may_write, flow)) and (may_read or not any(map(_reads_a_file, flow[1:])))
                    is_safe |= {node: is_text and is_safe.get(node, True) for node in nodes}
    end = f", {quote(prefix.replace(os.sep, '/'))}, {quote(os.path.splitdrive(prefix)[0])})"
    safe = [node for node in is_safe if is_safe[node]]
    starts = [Edit(node.source, node.start, node.start, ("replace(",)) for node in safe]
    return starts + [Edit(node.source, node.end, node.end, (end,)) for node in safe]


def _absolute_paths(attribute: Node) -> Iterator[Node]:
    for node in attribute.walk() if attribute.mentions("abspath") or attribute.mentions("cwd") else ():
        is_absolute = (
            node.name == "abspath" if isinstance(node, Call) else isinstance(node, Ref) and node.text == "path.cwd"
        )
        if is_absolute and not _names_a_file(node):
            yield node


def _names_a_file(node: Node) -> bool:
    calls = (call for call in node.ancestors() if isinstance(call, Call) and _FILE_FUNCTION.fullmatch(call.name))
    return any(node.start < call.children[0].end for call in calls)


def _reads_a_file(place: Place) -> bool:
    return any(ref.root != "path" and _names_a_file(ref) for ref in place.node.references)


def _may_write(place: Place) -> bool:
    """Providers and data sources run during a plan."""
    top = place.top
    return top.type in ("provider", "ephemeral", "check") or (top.type == "data" and top.labels[0] not in _ONLY_RENDER)
