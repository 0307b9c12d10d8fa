"""Terraform 0.11 and its language, HIL: in templates, where provider 1.x read it, and in a block's own expressions.

Code outside the block is left to Terraform's own upgrade, which keeps its meaning in all but booleans.
"""

from __future__ import annotations

import re

from codemod.analysis.expressions.types import takes_text, type_of
from codemod.analysis.expressions.values import Origin, origins
from codemod.engine.context import Context
from codemod.engine.edits import Code, Edit
from codemod.engine.fix import Fix, Refusal
from codemod.hcl.nodes import Call, Conditional, For, Item, Literal, Node, Operation, Parens, Ref, Traversal, Tuple
from codemod.hcl.scan import HclError
from codemod.hcl.template import LONE_CARRIAGE_RETURN, STRAY_DIRECTIVE, Dialect, Tag, Template, constant, meaning
from codemod.transforms.shared.copier import Copier
from codemod.transforms.shared.text.shown_values import Term, shown_numbers
from codemod.transforms.shared.text.strings import in_current_dialect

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
_WHOLE_NUMBER = r"0|[1-9]\d*"
_STRING_MAY_DIFFER_IN_0_11 = r"\$\$(?!\{)|%\{|\$\$\{[^}]*\\|\A<<-|\r"
ASSUME_0_12 = "it last ran on Terraform 0.12 or later"
_FRACTION = r"\d\.\d"
_OCTAL_OR_HEX = r"0[0-7]+|0x[0-9a-fA-F]+"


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
    """An expression's type ("string", "int", "bool" or "list"), if provider 1.x gave the value that Terraform gives."""
    if isinstance(node, Ref):
        return None if node.steps else "string"
    if isinstance(node, Literal):
        return "bool" if node.kind == "bool" else "int" if re.fullmatch(_WHOLE_NUMBER, node.text) else None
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


def has_separate_accent(template: Template) -> bool:
    if template.text.isascii():
        return False
    import unicodedata

    return not unicodedata.is_normalized("NFC", template.text)


def as_written(context: Context, fix: Fix, template: Template) -> Template:
    """A string of the module itself, as the Terraform that runs the provider reads it."""
    is_0_11 = context.language.is_0_11
    if is_0_11 is False or not re.search(_STRING_MAY_DIFFER_IN_0_11, template.text):
        return template
    old = template.read_as(Dialect.HIL)
    needs_0_11 = STRAY_DIRECTIVE.search(template.text) or LONE_CARRIAGE_RETURN.search(template.text)
    try:
        if meaning(old) == meaning(template) and not needs_0_11:
            return template
    except HclError:
        if is_0_11:
            raise
        return template
    if is_0_11 is None and not needs_0_11:
        fix.assume(
            "T301.terraform-version", f"{ASSUME_0_12}: 0.11 reads the string at {context.place(template)} differently"
        )
        return template
    seen = {ref.start for ref in template.references}
    if hidden := next(
        (ref for ref in old.references if ref.start not in seen and ref.root not in ("var", "local")), None
    ):
        raise Refusal(
            "T301.hidden-reference",
            f"only Terraform 0.11 reads {hidden.text} at {context.place(hidden)} as a reference",
        )
    return old


def is_bare_bool(origin: Origin) -> bool:
    """Whether a value is a bool outside `${...}`. 0.11 read true as "1" there, and as "true" inside."""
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
    if isinstance(node, Literal) and re.fullmatch(_OCTAL_OR_HEX, node.text):
        number = int(node.text, 16 if "x" in node.text else 8)
        is_other = node.text.lstrip("0") != str(number).lstrip("0")
        return (
            [Edit.replacing(node, str(number))] if is_other and _is_sure(context, fix, node, f"into {number}") else []
        )
    if isinstance(node, Operation) and node.operator == "/":
        quotients = shown_numbers(Term(node, context.module), context) if context.language.is_0_11 else []
        if not re.search(_FRACTION, node.text) and any(q.denominator > 1 for q in quotients):
            raise Refusal(
                "T301.integer-division", f"Terraform 0.11 dropped the remainder of {node.text} at {context.place(node)}"
            )
        fix.assume(
            "T301.integer-division",
            f"{node.text} at {context.place(node)} leaves no remainder: in Terraform 0.11, 7 / 2 was 3",
        )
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
        fix.assume("T301.terraform-version", f"{ASSUME_0_12}: 0.11 turned the value at {context.place(node)} {change}")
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
        fix.assume(
            "T301.bool-as-digit",
            f'the template works with "true" at {context.place(node)}, where Terraform 0.11 gave "1"',
        )
        return None
    name = copier.operand(node)
    if all(map(is_bare_bool, found)):
        code: Code = [*name, ' ? "1" : "0"']
    else:
        code = [*name, ' == true ? "1" : ', *name, ' == false ? "0" : ', *name]
    is_operand = any(isinstance(up, Conditional) for up in node.ancestors())
    return ["(", *code, ")"] if is_operand else code
