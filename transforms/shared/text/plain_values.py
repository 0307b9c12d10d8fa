"""Whether the provider passed a value through as it was, although it read it as a part of its template."""

from __future__ import annotations

import os
from collections import deque

from codemod.analysis.expressions.functions import ENCODES
from codemod.analysis.expressions.types import is_inert, is_inert_text
from codemod.analysis.expressions.values import origins, select
from codemod.analysis.files.paths import places
from codemod.analysis.module import Module
from codemod.engine.context import Context
from codemod.engine.fix import Fix, Refusal
from codemod.hcl.nodes import Call, Literal, Node, Object, Tuple
from codemod.hcl.parser import parse_template
from codemod.hcl.scan import HclError
from codemod.hcl.template import Dialect, Template, Text
from codemod.transforms.shared.text.layers import NotPlain

# These neither cut a text nor decode one, so each $, % and carriage return keeps its neighbour.
_KEEPS_TEXT = ENCODES.union("element indent join jsonencode keys length lookup lower upper values yamlencode".split())


def check_plain(context: Context, fix: Fix, node: Node, *, may_assume: bool, stands_alone: bool = False) -> None:
    """Raises NotPlain if a value may hold template syntax. With `may_assume`, only syntax that is shown counts."""
    is_known = not (
        context.is_module_neutral and any(ref.root in ("var", "local", "module") for ref in node.references)
    )
    if is_known and is_inert(node, context.module):
        return
    if stands_alone and not context.is_module_neutral and _renders_plain_text(node, context.module):
        return
    if not may_assume:
        raise NotPlain
    from codemod.transforms.shared.text.known_text import known_fragments

    name = " ".join(node.text.split())
    for text, place in known_fragments(context, fix, node, context.module, set()):
        if "${" in text or "%{" in text:
            raise Refusal(
                "T305.interpolated-text", f"{name} holds template syntax, from {place}, which only templatestring reads"
            )
    fix.assume("T305.interpolated-text", f"{name} never holds template syntax such as ${{...}}")


def only_arranges_text(template: Template) -> bool:
    return all(node.name in _KEEPS_TEXT for node in template.walk() if isinstance(node, Call))


def rendered_by(node: Node, module: Module) -> list[Template]:
    """For a call of templatefile, every template that it may render, if they can all be read."""
    if not isinstance(node, Call) or node.name != "templatefile" or len(node.children) != 2:
        return []
    found = places(node.children[0], module, os.path.isfile)
    sources = map(module.workspace.template, found.named if found.complete else [])
    templates = [parse_template(source, Dialect.CURRENT, len(source.text)) for source in sources]
    try:
        deque((part for template in templates for part in template.walk()), maxlen=0)
    except HclError:
        return []
    return templates


def _renders_plain_text(node: Node, module: Module) -> bool:
    """Whether a call of templatefile surely gives no template syntax.

    No piece of the result ends in $ or %, so any piece may start with a brace.
    """
    templates = rendered_by(node, module)
    texts = (part.value for template in templates for part in template.walk() if isinstance(part, Text))
    is_plain = all(is_inert_text(text.lstrip("{")) for text in texts) and all(map(only_arranges_text, templates))
    return bool(templates) and is_plain and holds_plain_text(node.children[1], module)


def holds_plain_text(node: Node, module: Module, around: tuple[Node, ...] = ()) -> bool:
    """Whether a value is sure to hold no template syntax, in any key or member."""
    if node in around:
        return False
    if is_inert(node, module):
        return True
    for origin in origins(node, module):
        value, scope, keys = origin
        if keys or not isinstance(value, Object | Tuple):
            return False
        names = [item.children[0] for item in value.items] if isinstance(value, Object) else []
        if not all(isinstance(name, Literal) or is_inert(name, scope) for name in names):
            return False
        members = select([origin], None, inputs=False)
        if any(part or not holds_plain_text(member, owner, (*around, node)) for member, owner, part in members):
            return False
    return True
