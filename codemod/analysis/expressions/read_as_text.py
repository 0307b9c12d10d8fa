"""Whether all code that a value reaches converts it to a string."""

from __future__ import annotations

from codemod.analysis.dependencies.flow import names_leading_to
from codemod.analysis.expressions.types import declared_type, type_matters
from codemod.analysis.module import Module
from codemod.analysis.schema import Schema, block_schema
from codemod.archived import TEMPLATE_DIR, TEMPLATE_FILE
from codemod.hcl.nodes import Attribute, Call, Item, Node, Object, Parens, Ref, Tuple, top_block
from codemod.hcl.template import Tag, Template

Keys = tuple[str | None, ...]  # where the value sits in an expression, from the outside in
_MOST_LOCALS_DEEP = 8


def is_read_as_text(node: Node, module: Module, keys: Keys = (), depth: int = 0) -> bool:
    """Whether no consumer could tell a number or a bool at `keys` in this expression from its text."""
    parent = node.parent
    if isinstance(parent, Parens):
        return is_read_as_text(parent, module, keys, depth)
    if isinstance(parent, Tag) and isinstance(parent.parent, Template) and parent.parent.sole is node:
        return is_read_as_text(parent.parent, module, keys, depth)
    if isinstance(parent, Tuple):
        return is_read_as_text(parent, module, (None, *keys), depth)
    if isinstance(parent, Item) and isinstance(parent.parent, Object) and parent.value is node:
        return is_read_as_text(parent.parent, module, (parent.name, *keys), depth)
    if isinstance(parent, Attribute):
        return _converts(parent, module, keys, depth)
    if keys and isinstance(parent, Call) and not parent.expands:
        if parent.name == "element" and parent.children[0] is node:
            return is_read_as_text(parent, module, keys[1:], depth)
        return parent.name == "length" or (parent.name == "join" and keys == (None,))
    return not keys and not type_matters(node, None)


def _converts(attribute: Attribute, module: Module, keys: Keys, depth: int) -> bool:
    block = top_block(attribute)
    if block.type == "locals":
        references = module.references(("local", attribute.name))
        is_shared = len(module.workspace.modules_holding(attribute.source)) > 1
        return (
            depth < _MOST_LOCALS_DEEP and not is_shared and all(_reads(r, module, keys, depth + 1) for r in references)
        )
    if block.type == "module":
        call = module.call(block.labels[0])
        declaration = call.target.argument(("var", attribute.name), "type") if call and call.target else None
        return declared_type(declaration, keys) == "string"
    if block.labels[:1] in ((TEMPLATE_FILE,), (TEMPLATE_DIR,)):
        return False  # once it is migrated too, it converts only what its schema does not call a string
    schema = block_schema(block.address) if block.type in ("resource", "data") else None
    if not keys and (schema is None or names_leading_to(attribute)[0] in ("count", "connection", "provisioner")):
        return not type_matters(attribute.value, None)
    found = schema and _argument_schema(schema, attribute, keys)  # a bool argument takes "1", but not 1
    return found is not None and found.primitive == "string"


def _reads(ref: Ref, module: Module, keys: Keys, depth: int) -> bool:
    if len(ref.rest) > len(keys) or any("splat" in step.kind for step in ref.rest):
        return False
    return is_read_as_text(ref, module, keys[len(ref.rest) :], depth)


def _argument_schema(block: Schema, attribute: Attribute, keys: Keys) -> Schema | None:
    found: Schema | None = block
    for name in names_leading_to(attribute):
        found = found and (found.member(None) if found.is_collection else found)
        found = found and found.member(name)
    return found and found.at(keys)
