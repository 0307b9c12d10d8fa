"""The expressions in a template that the provider evaluated differently from today's Terraform."""

from __future__ import annotations

from codemod.analysis.expressions.values import reads_a_file
from codemod.engine.context import Context
from codemod.engine.edits import Edit
from codemod.engine.facts import FileRead
from codemod.engine.fix import Fix, Refusal
from codemod.hcl.nodes import Call, Item, Node, Operation, Parens, Ref
from codemod.hcl.template import Dialect, Template, unwrap
from codemod.transforms.shared.text.impure_calls import check_impure_call


def function_edits(context: Context, fix: Fix, node: Node, dialect: Dialect, what: str) -> list[Edit]:
    """The edits for one node of an expression, without those for its children."""
    if isinstance(node, Item):  # a name in parentheses was still the key itself
        key = node.children[0]
        name = key.children[0] if isinstance(key, Parens) else None
        return [Edit(key.source, key.start, key.end, (name.text,))] if isinstance(name, Ref) and not name.steps else []
    if not isinstance(node, Call | Operation):
        return []
    # Most templates compute nothing.
    from codemod.transforms.shared.old import arithmetic

    if isinstance(node, Operation) and dialect is Dialect.HCL_2019:
        arithmetic.check_operation(context, fix, node, what)
    if not isinstance(node, Call):
        return []
    from codemod.transforms.shared.old import collection_functions, text_functions

    check_impure_call(context, fix, node, what)
    if reads_a_file(node):
        fix.file_reads.append(FileRead(node, what))
    if node.name in ("list", "map") and not node.expands:
        return _literal_edits(node, what)
    if node.name in ("list", "map", "templatefile"):
        raise Refusal(
            "T303.unsupported-function", f"{what} calls {node.name}() in a way that Terraform's templates do not allow"
        )
    if node.name == "sethaselement":
        renamed = Edit(node.source, node.start, node.start + len(node.name), ("contains",))
        return [renamed, *collection_functions.collection_edits(context, fix, node, what)]
    if node.name in text_functions.NAMES:
        text_functions.check_text(context, fix, node, what)
    if dialect is not Dialect.HCL_2019:
        return []
    if node.name == "substr" and len(node.children) == 3:
        return text_functions.substr_edits(context, fix, node, what)
    if node.name == "formatdate" and node.children:
        return text_functions.date_format_edits(context, fix, node, what)
    if node.name in arithmetic.ROUNDING:
        return arithmetic.rounding_edits(context, fix, node, what)
    return (
        collection_functions.collection_edits(context, fix, node, what)
        if node.name in collection_functions.NAMES
        else []
    )


def _literal_edits(node: Call, what: str) -> list[Edit]:
    source, arguments = node.source, node.children
    opening, closing = ("tolist([", "])") if node.name == "list" else ("tomap({ ", " })")
    edits = [
        Edit(source, node.start, source.text.index("(", node.start) + 1, (opening,)),
        Edit(source, node.end - 1, node.end, (closing,)),
    ]
    if node.name == "map":
        if len(arguments) % 2 or "\n" in node.text:
            raise Refusal("T303.unsupported-function", f"{what} calls map() in a form that codemod does not convert")
        for key, value in zip(arguments[::2], arguments[1::2], strict=True):
            is_plain = isinstance(unwrap(key), Template)
            edits += [] if is_plain else [Edit(source, key.start, key.start, ("(",))]
            edits.append(Edit(source, key.end, value.start, (" = " if is_plain else ") = ",)))
    return edits
