"""The type of a value, whether that type matters where it is used, and what its text can hold."""

from __future__ import annotations

import re
from collections.abc import Sequence

from codemod.analysis.expressions.functions import CONVERTS_ARGUMENTS, EDITS_TEXT, ENCODES, RESULT_TYPES
from codemod.analysis.expressions.precision import ARITHMETIC, precision_matters
from codemod.analysis.expressions.values import Origin, is_null, origins, select, starts_with_instance_key
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered_in_cycles
from codemod.analysis.schema import Schema, block_schema
from codemod.hcl.nodes import (
    Attribute,
    Call,
    Conditional,
    For,
    Literal,
    Node,
    Object,
    Operation,
    Parens,
    Ref,
    Tuple,
    top_block,
)
from codemod.hcl.spelling import spelling
from codemod.hcl.template import Tag, Template, Text, constant, unwrap

_NO_RESOURCES = ("var", "local", "module", "each", "count", "path", "terraform", "self")
_GIVE_LISTS = ("compact", "distinct", "keys", "range", "sort", "split", "tolist")
_MAY_JOIN_A_TAG = r"\A[{\ufeff]|[$%](?:[{$%]|\s*\Z)|\r(?!\n)"
_TEXT_VERB = r"%%|%-?\d*[sqd]"
_NUMBER_OR_BOOL = re.compile(r"true|false|[-+]?(?:[\d.]+|Inf)")
# A schema does not say what a string may hold, and many ids repeat a name that the user chose. These have a fixed form.
_FIXED_FORM = {
    "aws_ami": ("id", "image_id"),
    "aws_caller_identity": ("account_id",),
    "aws_eip": ("id", "private_ip", "public_ip"),
    "aws_instance": ("arn", "id", "private_dns", "private_ip", "public_dns", "public_ip"),
    "aws_kms_key": ("arn",),
    "aws_lb": ("arn", "dns_name"),
    "aws_region": ("id", "name", "region"),
    "aws_s3_bucket": ("arn", "id"),
    "aws_security_group": ("arn", "id"),
    "aws_subnet": ("arn", "cidr_block", "id"),
    "aws_vpc": ("arn", "cidr_block", "id"),
}


def type_of(node: Node, module: Module) -> str | None:
    """The type of an expression where that is certain: "string", "number" or "bool"."""
    return _common_type(origins(node, module))


def element_type(node: Node, module: Module, key: str | None = None) -> str | None:
    return _common_type(select(origins(node, module), key, inputs=False))


def _common_type(values: list[Origin]) -> str | None:
    found = {_origin_type(origin) for origin in values if not is_null(origin.node)}
    return found.pop() if len(found) == 1 else None


def _origin_type(origin: Origin) -> str | None:
    node, module, keys = origin
    if isinstance(node, Ref) and node.root == "var" and node.binder() is None:
        if any("splat" in step.kind for step in node.rest):
            return None
        steps = [step.name or None for step in node.rest]
        return declared_type(module.argument(node.address, "type"), [*steps, *keys])
    if isinstance(node, Ref) and node.binder() is None and (schema := _schema_of(node, module, keys)):
        return schema.primitive
    if keys:
        return "string" if isinstance(node, Call) and node.name in ("split", "keys") and len(keys) == 1 else None
    if isinstance(node, Literal):
        return node.kind
    if isinstance(node, Template):
        return "string" if node.sole is None else None
    if isinstance(node, Operation):
        return "number" if node.operator in ARITHMETIC else "bool"
    if isinstance(node, Call):
        return RESULT_TYPES.get(node.name)
    if not isinstance(node, Ref) or node.binder():
        return None
    if node.names == ("count", "index"):
        return "number"
    is_text = node.root == "path" or node.names in (("each", "key"), ("terraform", "workspace"), ("terraform", "env"))
    return "string" if is_text else None


def _schema_of(ref: Ref, module: Module, keys: Sequence[str | None]) -> Schema | None:
    """The schema of what a reference to a resource or data source reads, or of its part at `keys`."""
    schema = None if ref.root in _NO_RESOURCES else block_schema(ref.address)
    if schema is None:
        return None
    steps = ref.rest
    path = [step.name or None for step in steps]
    if splats := [index for index, step in enumerate(steps) if "splat" in step.kind]:
        if splats != [0] or not keys or any(step.kind == "index" for step in steps):
            return None
        return schema.at([*path[1:], *keys[1:]])
    return schema.at([*path, *keys][starts_with_instance_key(ref, module) :])


def declared_type(declaration: Node | None, keys: Sequence[str | None]) -> str | None:
    """The primitive type that a type constraint gives the part at `keys`."""
    if isinstance(declaration, Call) and declaration.children:
        inner = declaration.children[0]
        if declaration.name == "optional":
            return declared_type(inner, keys)
        if keys and declaration.name in ("list", "set", "map"):
            return declared_type(inner, keys[1:])
        if keys and isinstance(inner, Object):
            return declared_type(next((item.value for item in inner.items if item.name == keys[0]), None), keys[1:])
    name = declaration and (constant(declaration) or declaration.text)
    return name if name in ("string", "number", "bool") and not keys else None


@remembered_in_cycles(lambda *_: False)
def is_list(node: Node, module: Module) -> bool:
    """Whether a value is surely a list or a tuple, and known whenever its length is. Sets and maps have lengths too."""
    node = unwrap(node)
    if isinstance(node, Call):
        return node.name in _GIVE_LISTS
    if not isinstance(node, Ref):
        return isinstance(node, Tuple) or (isinstance(node, For) and node.key is None)
    if node.binder() or any("splat" in step.kind for step in node.steps):
        return False
    if node.root == "local":
        definitions = module.local(node.address[-1])
        return len(definitions) == 1 and not node.rest and is_list(definitions[0].value, module)
    if node.root == "var":
        declaration = None if node.rest else module.argument(node.address, "type")
        return declaration is not None and spelling(declaration).strip('"').partition("(")[0] == "list"
    schema = _schema_of(node, module, ())
    return schema is not None and schema.is_collection and schema.shape[0] == "list"


def takes_text(node: Call) -> bool:
    """Whether a function sees no more of its arguments than their text."""
    if node.name == "format" and node.children and (spec := constant(node.children[0])) is not None:
        return "%" not in re.sub(_TEXT_VERB, "", spec) and not node.expands
    return node.name in CONVERTS_ARGUMENTS and not node.expands


def is_condition(node: Node) -> bool:
    """Whether only the truth of an expression is used."""
    parent = node.parent
    if isinstance(parent, Parens):
        return is_condition(parent)
    if isinstance(parent, Operation):
        return parent.operator in ("!", "&&", "||")
    return (isinstance(parent, Tag) and parent.kind == "if") or (
        isinstance(parent, Conditional) and parent.children[0] is node
    )


def type_matters(node: Node, value_type: str | None) -> bool:
    """Whether the code around an expression could tell a number or a bool from its text."""
    if value_type != "string" and precision_matters(node, is_whole=value_type == "number"):
        return True
    parent = node.parent
    if is_condition(node):  # "1" is true, but 1 is an error
        return value_type != "bool"
    if isinstance(parent, Parens):
        return type_matters(parent, value_type)
    if isinstance(parent, Tag):
        template = parent.parent
        is_sole = isinstance(template, Template) and template.sole is not None
        return parent.kind != "value" or (is_sole and template is not None and type_matters(template, value_type))
    if isinstance(parent, Call):
        is_index = parent.name == "element" and value_type == "number"
        return not (is_index or takes_text(parent))
    if isinstance(parent, Operation) and parent.operator not in ("==", "!="):
        return value_type != "number"
    if isinstance(parent, Operation | Conditional):
        left, right = parent.children[-2:]
        other = constant(right if left is node else left)
        # A string in the other branch converts it; and no number or bool equals a word, in either form.
        return other is None or (isinstance(parent, Operation) and bool(_NUMBER_OR_BOOL.fullmatch(other)))
    if isinstance(parent, Attribute):
        block = top_block(parent)
        return block.type not in ("resource", "data") or block.labels[:1] == ("terraform_data",)
    return True


@remembered_in_cycles(lambda *_: False)
def is_inert(node: Node, module: Module) -> bool:
    """Whether the value's text is sure to hold nothing that a template would act on."""
    return all(map(_origin_is_inert, origins(node, module)))


def _origin_is_inert(origin: Origin) -> bool:
    node, module, keys = origin
    if is_null(node) or _origin_type(origin) in ("number", "bool"):
        return True
    if isinstance(node, Ref) and node.binder() is None:
        if node.names == ("each", "key") and (for_each := top_block(node).get("for_each")):
            return all(map(_keys_are_inert, origins(for_each, module)))
        return _has_fixed_form(origin, node)
    if keys:
        return isinstance(node, Call) and node.name == "range"
    if isinstance(node, Template):
        return all(_part_is_inert(part, module) for part in node.children)
    if not isinstance(node, Call) or node.expands:
        return False
    if node.name == "join" and len(node.children) == 2:
        elements = select(origins(node.children[1], module), None, inputs=False)
        return is_inert(node.children[0], module) and all(map(_origin_is_inert, elements))
    if node.name == "format" and node.children and (text := constant(node.children[0])) is not None:
        rest = re.sub(r"%0?\d*[sdv]", "", text)
        return is_inert_text(rest) and all(is_inert(child, module) for child in node.children[1:])
    if node.name in EDITS_TEXT:
        return all(is_inert(child, module) for child in node.children)
    return node.name in ENCODES


def _has_fixed_form(origin: Origin, ref: Ref) -> bool:
    names = origin.module.attributes_read(ref) + list(filter(None, origin.keys))
    is_listed = len(names) == 1 and names[0] in _FIXED_FORM.get(ref.address[-2:][0], ())
    return is_listed and _origin_type(origin) == "string"


def _keys_are_inert(origin: Origin) -> bool:
    if isinstance(origin.node, Object) and not origin.keys:
        return all(item.name is not None and is_inert_text(item.name) for item in origin.node.items)
    return origin.node.text.startswith("[") and all(map(_origin_is_inert, select([origin], None, inputs=False)))


def _part_is_inert(part: Text | Tag, module: Module) -> bool:
    if isinstance(part, Text):
        return is_inert_text(part.value)
    return part.kind != "value" or part.expression is None or is_inert(part.expression, module)


def is_inert_text(text: str) -> bool:
    return not re.search(_MAY_JOIN_A_TAG, text)
