"""The text that the repository shows of a value which is read as a template."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from codemod.analysis.expressions.text_edits import is_replace
from codemod.analysis.expressions.values import ANY, edited, origins
from codemod.analysis.files.paths import places
from codemod.analysis.module import Module
from codemod.archived import TEMPLATE_FILE
from codemod.engine.context import Context
from codemod.engine.fix import Fix
from codemod.hcl.nodes import Access, Call, For, Node, Object, Ref, Source, Tuple
from codemod.hcl.parser import parse_template
from codemod.hcl.scan import HclError
from codemod.hcl.template import Dialect, Template, Text, constant
from codemod.transforms.shared.text.layers import HOLE
from codemod.transforms.shared.text.unseen import assembled_from, optional_types

_STAND_IN = "\U000f0000"
_VERB = r"%[^a-zA-Z%]*[a-zA-Z%]"
STRING_AT = "the string at "


def known_fragments(
    context: Context, fix: Fix, node: Node, module: Module, seen: set[Node]
) -> Iterator[tuple[str, str]]:
    """Each piece of known text that may end up in the template, and where it is from."""
    for source in origins(node, module, inputs=True):
        origin, scope, _ = source
        for default in (default for optional in optional_types(source) for default in optional.children[1:]):
            yield from known_fragments(context, fix, default, scope, seen)
        if origin in seen:
            continue
        seen.add(origin)
        if is_replace(origin):
            yield from _after_replace(context, fix, origin, scope, seen)
            continue
        if isinstance(origin, Call) and origin.name == "format" and "%%" in (text := _format_of(origin)):
            seen.add(origin.children[0])
            pieces = re.sub(_VERB, lambda verb: "%" if verb[0] == "%%" else ANY, text).split(ANY)
            yield from ((piece, STRING_AT + context.place(origin)) for piece in pieces)
        if isinstance(origin, Template):
            yield _with_stand_ins(origin), STRING_AT + context.place(origin)
        if name := _file_read_by(origin, scope):
            found, is_rendered = places(name, scope, os.path.isfile), origin.text.startswith("templatefile")
            for path in found.named + found.matching:
                yield from _file_fragment(context, path, is_rendered=is_rendered)
        elif isinstance(origin, Ref) and origin.address[-2:-1] == (TEMPLATE_FILE,) and origin.binder() is None:
            if template := scope.argument(origin.address, "template"):
                for text, what in known_fragments(context, fix, template, scope, seen):
                    yield from _rendered_once(text, Dialect.HCL_2019, what)
        elif parts := assembled_from(origin, scope):
            for part in parts:
                yield from known_fragments(context, fix, part, scope, seen)
        elif isinstance(origin, Ref) and origin.binder() is None and (read := scope.attributes_read(origin)):
            if argument := scope.argument(origin.address, {"output": "input"}.get(read[0], read[0])):
                yield from known_fragments(context, fix, argument, scope, seen)
        for child in _ingredients(origin):
            yield from known_fragments(context, fix, child, scope, seen)


def _after_replace(
    context: Context, fix: Fix, call: Node, module: Module, seen: set[Node]
) -> Iterator[tuple[str, str]]:
    """Where a result cannot be worked out, the text as it was and the replacement stand for it."""
    pieces = list(known_fragments(context, fix, call.children[0], module, seen))
    results = edited(call, module, [text for text, _ in pieces])
    for (old, what), texts in zip(pieces, results, strict=True):
        yield from ((text, what) for text in dict.fromkeys(old if new == ANY else new for new in texts))
    if not results or any(ANY in texts for texts in results):
        yield from known_fragments(context, fix, call.children[2], module, seen)


def _format_of(call: Call) -> str:
    return (constant(call.children[0]) or "") if call.children else ""


def _file_read_by(node: Node, module: Module) -> Node | None:
    if isinstance(node, Call) and node.name in ("file", "filebase64", "templatefile") and node.children:
        return node.children[0]
    if isinstance(node, Ref) and node.address[:2] in (("data", "local_file"), ("data", "local_sensitive_file")):
        return module.argument(node.address, "filename")
    return None


def _ingredients(node: Node) -> Sequence[Node]:
    if isinstance(node, Template):
        return [tag.expression for tag in node.tags if tag.expression]
    if isinstance(node, Object):
        return [item.value for item in node.items]
    return node.children if isinstance(node, Call | Tuple | For | Access) else []


def _file_fragment(context: Context, path: str, *, is_rendered: bool) -> Iterator[tuple[str, str]]:
    text, what = context.module.workspace.template(path).text, context.show(path)
    yield from _rendered_once(text, Dialect.CURRENT, what) if is_rendered else [(text, what)]


def _rendered_once(text: str, dialect: Dialect, what: str) -> Iterator[tuple[str, str]]:
    try:
        yield _with_stand_ins(parse_template(Source(text), dialect, len(text))), f"what {what} renders"
    except HclError:
        return


def _with_stand_ins(template: Template) -> str:
    return "".join(HOLE.sub("_", part.value) if isinstance(part, Text) else _STAND_IN for part in template.children)
