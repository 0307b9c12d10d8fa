"""Where the precision of a number shows.

A number read from text has 512 bits. One from count.index or length() has 64, and one from pow() or log() 53.
Arithmetic keeps the greater precision of its operands.
"""

from __future__ import annotations

from codemod.analysis.expressions.values import origins
from codemod.analysis.module import Module
from codemod.hcl.nodes import Call, Conditional, Literal, Node, Operation, Parens

ARITHMETIC = frozenset("+-*/%")


def operands(node: Node) -> list[Node]:
    """The expressions whose numbers pass into this one with their precision."""
    if isinstance(node, Conditional):
        return list(node.children[1:])
    passes_on = (
        isinstance(node, Parens)
        or (isinstance(node, Operation) and node.operator in ARITHMETIC)
        or (isinstance(node, Call) and node.name in ("abs", "max", "min"))
    )
    return list(node.children) if passes_on else []


def precision_matters(node: Node, *, is_whole: bool) -> bool:
    """Whether the arithmetic around an expression could tell a number from the one read back from its text."""
    while (parent := node.parent) and node in operands(parent):
        if isinstance(parent, Operation):
            if not is_whole:
                return True
            if any(isinstance(operand, Literal) for operand in parent.children):
                return False
            if _computes_a_fraction(parent):
                return True
        node = parent
    return False


def _computes_a_fraction(node: Node) -> bool:
    is_quotient = isinstance(node, Operation) and node.operator == "/"
    return is_quotient or _gives_a_float(node) or any(map(_computes_a_fraction, operands(node)))


def _gives_a_float(node: Node) -> bool:
    return isinstance(node, Call) and node.name in ("pow", "log")


def may_be_rounded(value: Node, module: Module) -> bool:
    """Whether a value may be a fraction of low precision, which its own text does not give back."""
    seen, stack = set[Node](), list(origins(value, module, inputs=True))
    while stack:
        node, scope, _ = stack.pop()
        if node in seen:
            continue
        seen.add(node)
        is_quotient = isinstance(node, Operation) and node.operator == "/"
        if is_quotient and not any(isinstance(operand, Literal) for operand in node.children):
            return True
        if _gives_a_float(node):
            return True
        stack += [found for operand in operands(node) for found in origins(operand, scope, inputs=True)]
    return False
