"""The expressions in a template that the provider evaluated differently from today's Terraform."""

from __future__ import annotations

import re

from codemod.engine.context import Context
from codemod.engine.edits import Edit
from codemod.engine.fix import Fix, Refusal
from codemod.hcl.nodes import Call, Conditional, For, Item, Literal, Node, Operation, Parens, Ref, Tuple
from codemod.hcl.template import Dialect, Tag, Template, constant, unwrap
from codemod.transforms.checks.late_files import check_read_in_template
from codemod.transforms.template.impure_calls import check_impure_call

# The functions of provider 1.x that give today's result, by the kind of that result.
_SAME_IN_HIL = {
    **dict.fromkeys(
        "base64decode base64encode base64sha256 base64sha512 basename bcrypt chomp cidrhost cidrnetmask cidrsubnet "
        "dirname element file join jsonencode lower md5 pathexpand replace sha1 sha256 sha512 timestamp title "
        "trimspace upper uuid".split(),
        "string",
    ),
    **dict.fromkeys("compact concat distinct list matchkeys slice sort split".split(), "list"),
    **dict.fromkeys("ceil floor index signum".split(), "int"),
}
_HIL_FUNCTIONS = frozenset(_SAME_IN_HIL).union(
    "coalesce coalescelist contains format formatlist length log map max merge min pow substr zipmap".split()
)
_WHOLE_NUMBER = re.compile(r"0|[1-9]\d*")


def needs_provider_2(template: Template) -> bool:
    nodes = (node for tag in template.tags for node in tag.walk())
    return any(
        (isinstance(node, Tag) and node.kind != "value")
        or (isinstance(node, Call) and node.name not in _HIL_FUNCTIONS)
        or isinstance(node, For | Item | Tuple)
        for node in nodes
    )


def unsure_in_hil(template: Template) -> Node | None:
    """An expression that 0.11's looser types or older functions may have evaluated differently."""
    return next((tag.children[0] for tag in template.tags if tag.children and not _hil_kind(tag.children[0])), None)


def _hil_kind(node: Node) -> str | None:
    """ "string", "int", "bool" or "list", if provider 1.x gave the value that Terraform gives."""
    if isinstance(node, Ref):
        return None if node.steps else "string"
    if isinstance(node, Literal):
        return "bool" if node.kind == "bool" else "int" if _WHOLE_NUMBER.fullmatch(node.text) else None
    if isinstance(node, Template):
        is_same = not re.search(r"\$\$(?!\{)|%\{", node.text) and not unsure_in_hil(node)
        return "string" if is_same else None
    kinds = [_hil_kind(child) for child in node.children]
    if None in kinds:
        return None
    if isinstance(node, Parens):
        return kinds[0]
    if isinstance(node, Conditional):
        return kinds[1] if kinds[1] == kinds[2] else None
    if isinstance(node, Operation):
        if node.operator in ("==", "!="):  # it converted one side to the other's type
            return "bool" if kinds[0] == kinds[1] else None
        return None if node.operator == "/" else "int" if node.operator in "+-*%" else "bool"
    return _hil_result(node, kinds) if isinstance(node, Call) else None


def _hil_result(node: Call, kinds: list[str | None]) -> str | None:
    if node.name in ("format", "formatlist") and node.children:
        spec = (constant(node.children[0]) or "%").replace("%%", "")
        is_plain = spec.count("%") == spec.count("%s") == len(kinds) - 1 and set(kinds) <= {"string", "list"}
        return None if not is_plain else "string" if node.name == "format" else "list"
    if node.name == "length":  # of a string, it counted bytes
        return "int" if kinds == ["list"] else None
    if node.name == "contains":
        return "bool" if kinds == ["list", "string"] else None
    return _SAME_IN_HIL.get(node.name)


def function_edits(context: Context, fix: Fix, node: Node, dialect: Dialect, what: str) -> list[Edit]:
    """The edits for one node of an expression, without those for its children."""
    if isinstance(node, Item):  # a name in parentheses was still the key itself
        key = node.children[0]
        name = key.children[0] if isinstance(key, Parens) else None
        return [Edit.replacing(key, name.text)] if isinstance(name, Ref) and not name.steps else []
    if not isinstance(node, Call | Operation):
        return []
    from codemod.transforms.template import old_collections, old_numbers, old_texts  # most templates compute nothing

    if isinstance(node, Operation) and dialect is Dialect.HCL_2019:
        old_numbers.check_operation(context, fix, node, what)
    if not isinstance(node, Call):
        return []
    check_impure_call(context, fix, node, what)
    check_read_in_template(context, fix, node, what)
    if node.name in ("list", "map") and not node.expands:
        return _literal_edits(node, what)
    if node.name in ("list", "map", "templatefile"):
        raise Refusal("T303", f"{what} calls {node.name}() in a way that Terraform's templates cannot")
    if node.name == "sethaselement":
        renamed = Edit(node.source, node.start, node.start + len(node.name), ("contains",))
        return [renamed, *old_collections.collection_edits(context, fix, node, what)]
    if node.name in old_texts.NAMES:
        old_texts.check_text(context, fix, node, what)
    if dialect is not Dialect.HCL_2019:
        return []
    if node.name == "substr" and len(node.children) == 3:
        return old_texts.substr_edits(context, fix, node, what)
    if node.name == "formatdate" and node.children:
        return old_texts.date_format_edits(context, fix, node, what)
    if node.name in old_numbers.ROUNDING:
        return old_numbers.rounding_edits(context, fix, node, what)
    return old_collections.collection_edits(context, fix, node, what) if node.name in old_collections.NAMES else []


def _literal_edits(node: Call, what: str) -> list[Edit]:
    source, arguments = node.source, node.children
    opening, closing = ("tolist([", "])") if node.name == "list" else ("tomap({ ", " })")
    edits = [
        Edit(source, node.start, source.text.index("(", node.start) + 1, (opening,)),
        Edit(source, node.end - 1, node.end, (closing,)),
    ]
    if node.name == "map":
        if len(arguments) % 2 or "\n" in node.text:
            raise Refusal("T303", f"{what} calls map() in a form that is not converted")
        for key, value in zip(arguments[::2], arguments[1::2], strict=True):
            is_plain = isinstance(unwrap(key), Template)
            edits += [] if is_plain else [Edit(source, key.start, key.start, ("(",))]
            edits.append(Edit(source, key.end, value.start, (" = " if is_plain else ") = ",)))
    return edits
