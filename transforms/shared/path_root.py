"""path.module becomes path.root where that is the same place and what was meant."""

from __future__ import annotations

import os
import re
from itertools import takewhile

from codemod.analysis.expressions.functions import KEEPS_PLACE
from codemod.analysis.expressions.values import is_call, without_working_directory
from codemod.engine.context import Context
from codemod.engine.edits import Edit
from codemod.engine.fix import Fix
from codemod.hcl.nodes import Call, Node, Operation, Ref, Tuple
from codemod.hcl.template import Tag, Template, Text, constant, escape, unwrap
from codemod.transforms.shared.destination_readers import has_other_paths_into

_PATH_MODULE = ("path", "module")
_CLIMB = r"(?:/\.\.)+(?=/|$)"


def _mode(context: Context) -> str:
    """The modules that share a file stand in different places, so only path.module is sure to suit them all."""
    return context.options.paths if context.options.runs("path-root") and not context.is_module_neutral else "keep"


def anchor_read_paths(context: Context, paths: list[Node]) -> list[Edit]:
    if _mode(context) == "keep":
        return []
    nodes = (node for path in paths if path.mentions("cwd") for node in path.walk())
    needless = [Edit.replacing(node, inner.text) for node in nodes if (inner := without_working_directory(node))]
    return needless + _seen_from_root(context, paths)


def _seen_from_root(context: Context, paths: list[Node]) -> list[Edit]:
    """With --paths root, the same place seen from the root, if the module has one position under all its roots."""
    module = context.module
    if _mode(context) != "root" or module.is_downloaded_by_a_caller:
        return []
    if len(positions := {module.position_under(root) for root in module.roots}) != 1:
        return []
    position = positions.pop()
    refs = (ref for path in paths for ref in path.references if ref.names == _PATH_MODULE and _is_place(ref, path))
    return [_from_root(ref, position) for ref in refs]


def _is_place(ref: Ref, path: Node) -> bool:
    """Whether path.module is only used as a location. As text, "./modules/app" is not "modules/app"."""
    around = takewhile(lambda node: node is not path.parent, ref.ancestors())
    return not any(isinstance(n, Operation) or (isinstance(n, Call) and n.name not in KEEPS_PLACE) for n in around)


def _from_root(node: Node, position: str) -> Edit:
    """Replaces a path expression by path.root and a position under it."""
    if position == ".":
        return Edit.replacing(node, "path.root")
    text = "${path.root}/" + escape(position, quoted=True)
    tag = node.parent
    if isinstance(tag, Tag) and isinstance(tag.parent, Template) and tag.parent.sole is None:
        return Edit.replacing(tag, text)
    return Edit.replacing(node, f'"{text}"')


def _head(path: Node) -> tuple[Node, Text | None]:
    """The expression that a path starts with, and the text after it."""
    if isinstance(path, Template) and path.children and isinstance(first := path.children[0], Tag):
        following = path.children[1] if len(path.children) > 1 else None
        if first.kind == "value" and first.expression:
            return unwrap(first.expression), following if isinstance(following, Text) else None
    if isinstance(path, Call) and path.name == "format" and path.children[1:]:
        if (constant(path.children[0]) or "").startswith("%s/"):
            return unwrap(path.children[1]), None
    if isinstance(path, Call) and path.name == "join" and len(path.children) == 2:
        separator, parts = path.children
        if constant(separator) == "/" and isinstance(parts, Tuple) and parts.children:
            return unwrap(parts.children[0]), None
    return path, None


def _base(head: Node) -> str:
    """Which of path.module and path.root an expression is, with or without abspath: "module", "root" or neither."""
    inner = unwrap(head.children[0]) if is_call(head, "abspath") else without_working_directory(head) or head
    return inner.names[1] if isinstance(inner, Ref) and inner.names in (_PATH_MODULE, ("path", "root")) else ""


def anchor_destination(context: Context, fix: Fix, destination: Node) -> tuple[Node, list[Edit]]:
    """The expression to write to, and the substitutions in it. A destination reaches state, so abspath goes."""
    path, module = unwrap(destination), context.module
    if _mode(context) == "keep":
        return path, []
    if is_call(path, "abspath") and _base(_head(unwrap(path.children[0]))[0]):
        path = unwrap(path.children[0])
    head, text = _head(path)
    base = _base(head)
    if not base:
        return path, []
    if base == "root" or module.is_surely_root:
        return path, [Edit.replacing(head, "path.root")]
    climb = re.match(_CLIMB, text.text) if text else None
    if text and climb and module.callers:
        for levels in range(1, climb[0].count("/") + 1):
            if {root.path for root in module.roots} == {os.path.normpath(module.path + "/.." * levels)}:
                return path, [Edit.replacing(head, "path.root"), Edit(text.source, text.start, text.start + 3 * levels)]
    if anchors := _seen_from_root(context, [head]):
        return path, anchors if isinstance(head, Ref) else [_from_root(head, module.position_under(module.roots[0]))]
    if module.callers and not climb:
        if _move_out_of_module(context, fix, path):
            return path, []
        fix.note(
            "T904.destination-in-module",
            f"{destination.text} is inside the module's folder, which `terraform init` may replace in a download",
        )
    return path, [Edit.replacing(head, "path.module")]


def _move_out_of_module(context: Context, fix: Fix, path: Node) -> bool:
    """With --assume T405, moves the folder, and each path in the module that leads into it, under path.root."""
    module, (_, text) = context.module, _head(path)
    if not context.options.accepts("T405.moved-destination") or _mode(context) != "auto" or text is None:
        return False
    is_whole = text is path.children[-1]
    folder = text.value.rstrip("/") if is_whole else text.value.rpartition("/")[0]
    if not folder.startswith("/") or (not is_whole and os.path.exists(module.path + folder)):
        return False
    position = f"generated/{os.path.basename(module.path)}"
    moving: list[Node] = []
    for ref in module.references(_PATH_MODULE):
        string = next((node for node in ref.ancestors() if isinstance(node, Template)), None)
        tag = next((node for node in ref.ancestors() if isinstance(node, Tag)), None)
        if string and tag and tag.expression and _base(tag.expression):
            if re.match(re.escape(folder) + r"(?![\w.-])", string.source.text[tag.end : string.end]):
                moving.append(tag.expression if string is path else ref)
    if has_other_paths_into(module, os.path.normpath(module.path + folder), moving):
        return False
    fix.edits += [_from_root(node, position) for node in moving]
    fix.assume(
        "T405.moved-destination",
        f"only this module's own paths lead to {folder[1:]}, which moves to {position}{folder} under the root",
    )
    return True
