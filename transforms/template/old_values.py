"""Keeps the strings that Terraform 0.11 made of a block's own expressions.

Code outside the block is left to Terraform's own upgrade, which keeps its meaning in all but booleans.
"""

from __future__ import annotations

import re

from codemod.analysis.types import takes_text, type_of
from codemod.analysis.values import Origin, origins
from codemod.engine.context import Context
from codemod.engine.edits import Code, Edit
from codemod.engine.fix import Fix, Refusal
from codemod.hcl.nodes import Call, Conditional, Literal, Node, Operation, Parens, Traversal
from codemod.hcl.template import Tag, Template
from codemod.transforms.template.copier import Copier
from codemod.transforms.template.dialect import ASSUME_0_12, as_written
from codemod.transforms.template.shown_values import Term, shown_numbers
from codemod.transforms.template.strings import in_current_dialect

_FRACTION = re.compile(r"\d\.\d")
_OCTAL_OR_HEX = re.compile(r"0[0-7]+|0x[0-9a-fA-F]+")


def is_bare_bool(origin: Origin) -> bool:
    """0.11 read true as "1" outside `${...}`, and as "true" inside."""
    node = origin.node
    is_bool = isinstance(node, Literal) and node.kind == "bool" and not origin.keys
    return is_bool and not any(isinstance(parent, Tag) for parent in node.ancestors())


def value_edits(context: Context, fix: Fix, node: Node, copier: Copier, *, is_shown: bool) -> list[Edit]:
    """The edits that make a value what it was in 0.11. `is_shown`: its text is used, and not just its truth."""
    if context.language.is_0_11 is False:
        return []
    if isinstance(node, Template):
        old = as_written(context, fix, node)
        inner = (tag.expression for tag in old.tags if tag.expression)
        shows = is_shown or old.sole is None
        edits = [edit for child in inner for edit in value_edits(context, fix, child, copier, is_shown=shows)]
        return edits if old is node else [Edit.replacing(node, *in_current_dialect(old, copier.also(edits)))]
    if isinstance(node, Literal) and _OCTAL_OR_HEX.fullmatch(node.text):
        number = int(node.text, 16 if "x" in node.text else 8)
        is_other = node.text.lstrip("0") != str(number).lstrip("0")
        return (
            [Edit.replacing(node, str(number))] if is_other and _is_sure(context, fix, node, f"into {number}") else []
        )
    if isinstance(node, Operation) and node.operator == "/":
        quotients = shown_numbers(Term(node, context.module), context) if context.language.is_0_11 else []
        if not _FRACTION.search(node.text) and any(q.denominator > 1 for q in quotients):
            raise Refusal("T301", f"0.11 dropped the remainder of {node.text} at {context.place(node)}")
        fix.assume("T301", f"{node.text} at {context.place(node)} needs no 0.11 arithmetic: 7 / 2 was 3")
    is_lookup = isinstance(node, Call) and node.name in ("lookup", "element")
    edits = []
    for index, child in enumerate(node.children):
        passes_on = isinstance(node, Parens) or (isinstance(node, Conditional) and index > 0)
        shows = is_shown if passes_on else isinstance(node, Call) and takes_text(node)
        edits += value_edits(context, fix, child, copier, is_shown=shows)
    if is_shown and (is_lookup or isinstance(node, Literal | Traversal)):
        code = _as_digit(context, fix, node, copier.also(edits))
        return [Edit.replacing(node, *code)] if code else edits
    return edits


def _is_sure(context: Context, fix: Fix, node: Node, change: str) -> bool:
    if context.language.is_0_11 is None:
        fix.assume("T301", f"{ASSUME_0_12}: 0.11 turned the value at {context.place(node)} {change}")
    return bool(context.language.is_0_11)


def _as_digit(context: Context, fix: Fix, node: Node, copier: Copier) -> Code | None:
    found = origins(node, context.module, inputs=True)
    if not any(map(is_bare_bool, found)) or not _is_sure(context, fix, node, 'from true or false into "1" or "0"'):
        return None
    if isinstance(node, Literal):
        return ['"1"' if node.text == "true" else '"0"']
    # A computed bool was "true" in 0.11, and a declared type converts the literal before it can be told apart.
    is_mixed = any(type_of(o.node, o.module) == "bool" and not is_bare_bool(o) for o in found)
    if is_mixed or type_of(node, context.module) == "string":
        fix.assume("T301", f'the template does not mind "true" for the "1" that 0.11 gave {context.place(node)}')
        return None
    name = copier.operand(node)
    if all(map(is_bare_bool, found)):
        code: Code = [*name, ' ? "1" : "0"']
    else:
        code = [*name, ' == true ? "1" : ', *name, ' == false ? "0" : ', *name]
    is_operand = any(isinstance(up, Conditional) for up in node.ancestors())
    return ["(", *code, ")"] if is_operand else code
