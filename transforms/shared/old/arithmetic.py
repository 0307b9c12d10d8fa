"""The arithmetic of provider 2.x, which rounded where today's Terraform does not."""

from __future__ import annotations

from codemod.analysis.expressions.precision import ARITHMETIC, operands
from codemod.analysis.expressions.values import is_call
from codemod.engine.context import Context
from codemod.engine.edits import Edit
from codemod.engine.fix import Fix
from codemod.hcl.nodes import Call, Literal, Node, Operation, Ref
from codemod.hcl.template import Template, unwrap
from codemod.transforms.shared.old.calls import refuse_or_assume, surround
from codemod.transforms.shared.text.shown_values import Term, ingredients, shown_numbers

ROUNDING = ("floor", "ceil")
_LOW_PRECISION = (*ROUNDING, "index", "length", "log", "pow", "signum")
_LARGEST_EXACT_FLOAT = 2**53
_LARGEST_EXACT_QUOTIENT = 2**64


def rounding_edits(context: Context, fix: Fix, call: Call, what: str) -> list[Edit]:
    """The edits for floor and ceil, which first rounded their argument to a float64, as pow still does."""
    if call.expands or len(call.children) != 1:
        refuse_or_assume(fix, call, what, "the provider first rounded to a float64", is_shown=False)
        return []
    argument = call.children[0]
    if _exceeds(context, argument, _LARGEST_EXACT_FLOAT):
        refuse_or_assume(fix, call, what, "the provider lost digits of so large a number", is_shown=True)
    return [] if _needs_no_float(context, unwrap(argument)) else surround(call, {argument: ("pow(", ", 1)")})


def _needs_no_float(context: Context, node: Node) -> bool:
    """Whether a number is either whole or well away from the next whole one."""
    if isinstance(node, Operation) and node.operator == "/":
        dividend, divisor = map(unwrap, node.children)
        is_whole = is_call(divisor, "length") or (isinstance(divisor, Literal) and divisor.text.isdigit())
        return is_whole and not _may_be_fraction(context, dividend)
    if isinstance(node, Call) and node.name in _LOW_PRECISION:
        return True
    # A var may be a fraction in an external caller. That only matters once it is computed with.
    return not operands(node) and not _may_be_fraction(context, node)


def check_operation(context: Context, fix: Fix, node: Operation, what: str) -> None:
    if node.operator == "%":
        if any(_exceeds(context, operand, _LARGEST_EXACT_QUOTIENT) for operand in node.children):
            refuse_or_assume(fix, node, what, "the provider lost digits of so large a number", is_shown=True)
        if any(_may_be_fraction(context, operand) for operand in node.children):
            is_shown = all(shown_numbers(Term(operand), context) for operand in node.children)
            refuse_or_assume(fix, node, what, "the provider rounded the remainder of a fraction", is_shown=is_shown)
    elif node.operator in ("==", "!="):
        if any(_has_low_precision(side) and _may_be_fraction(context, side) for side in node.children):
            refuse_or_assume(fix, node, what, "the provider compared fractions bit by bit", is_shown=False)
    elif node.operator in ARITHMETIC and len(node.children) == 2 and _has_low_precision(node):
        is_rounded = any(isinstance(found.node, Call) and found.node.name in ROUNDING for found in _all(context, node))
        is_rounded_again = isinstance(node.parent, Call) and node.parent.name in ROUNDING
        if (is_rounded or node.operator == "*") and not is_rounded_again and _may_be_fraction(context, node):
            refuse_or_assume(fix, node, what, "the provider kept another number of digits", is_shown=False)


def _all(context: Context, node: Node) -> list[Term]:
    return list(ingredients(Term(node), context))


def _exceeds(context: Context, node: Node, limit: int) -> bool:
    return any(abs(number) > limit for number in shown_numbers(Term(node), context))


def _has_low_precision(node: Node) -> bool:
    """Vars and literals have the highest, and pass it on."""
    if inner := operands(node):
        return (all if isinstance(node, Operation) else any)(map(_has_low_precision, inner))
    if isinstance(node, Ref):
        loop = node.binder()
        return loop is not None and node.root in [word.text for word in getattr(loop, "variables", ())[:-1]]
    return isinstance(node, Call) and node.name in _LOW_PRECISION


def _may_be_fraction(context: Context, node: Node) -> bool:
    return any(_makes_a_fraction(context, term) for term in _all(context, node))


def _makes_a_fraction(context: Context, term: Term) -> bool:
    node = term.node
    if isinstance(node, Operation):
        return node.operator == "/"
    if isinstance(node, Call) and node.name == "pow" and len(node.children) == 2:
        bases, powers = (shown_numbers(term.part(child), context) for child in node.children)
        is_computed = any(isinstance(inner, Operation) and inner.operator == "/" for inner in node.walk())
        return is_computed or any(n.denominator > 1 for n in bases + powers) or any(n < 0 for n in powers)
    if isinstance(node, Literal | Template):
        return any(number.denominator > 1 for number in shown_numbers(term, context))
    return is_call(node, "log")
