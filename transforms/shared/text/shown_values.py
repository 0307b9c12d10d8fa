"""What the repository shows of the values that a template computes with: code, defaults, tfvars and callers."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator
from itertools import islice, product
from typing import TYPE_CHECKING, Any, NamedTuple

from codemod.analysis.expressions.precision import operands
from codemod.analysis.expressions.values import origins, select
from codemod.analysis.module import Module
from codemod.engine.context import Context
from codemod.engine.fix import Fix
from codemod.hcl.nodes import Call, Literal, Loop, Node, Object, Operation, Ref
from codemod.hcl.template import Template, Text, constant, unwrap

if TYPE_CHECKING:
    from fractions import Fraction

_NUMBER = r"-?\d{1,400}(?:\.\d{1,400})?(?:[eE][-+]?\d{1,3})?"
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_MOST_NUMBERS = 64


class Term(NamedTuple):
    node: Node
    module: Module | None = None  # None for an expression of the template

    def part(self, node: Node) -> Term:
        return Term(node, self.module)


def _var_values(context: Context, name: str) -> list[Term]:
    module, given = context.module, context.target.get("vars")
    if given is None or isinstance(unwrap(given), Object):
        entries = (entry for entry in context.target.var_entries if entry.name == name)
        found = [origin for entry in entries for origin in origins(entry.value, module, inputs=True)]
    else:
        found = select(origins(given, module, inputs=True), name, inputs=True)
    return [Term(origin.node, origin.module) for origin in found]


def _sources(term: Term, context: Context) -> list[Term]:
    """The expressions that a term stands for."""
    node = unwrap(term.node)
    if term.module:
        return [Term(origin.node, origin.module) for origin in origins(node, term.module, inputs=True)]
    return _var_values(context, node.root) if isinstance(node, Ref) and node.binder() is None else [Term(node)]


def ingredients(term: Term, context: Context) -> Iterator[Term]:
    """A number's expression, and those that pass into it."""
    seen, stack = set[Term](), _sources(term, context)
    while stack:
        if (found := stack.pop()) not in seen:
            seen.add(found)
            yield found
            stack += [source for node in operands(found.node) for source in _sources(found.part(node), context)]


def shown_numbers(term: Term, context: Context) -> list[Fraction]:
    """Values that a term takes. It may take others too."""
    from fractions import Fraction

    known: dict[Term, list[Fraction]] = {}

    def evaluate(term: Term) -> list[Fraction]:
        if term not in known:
            known[term] = []  # what a cycle sees
            numbers = (number for source in _sources(term, context) for number in compute(source))
            known[term] = list(dict.fromkeys(islice(numbers, _MOST_NUMBERS)))
        return known[term]

    def compute(term: Term) -> list[Fraction]:
        node = term.node
        text = node.text if isinstance(node, Literal) else constant(node)
        if text is not None:
            return [Fraction(text)] if re.fullmatch(_NUMBER, text) else []
        values = [evaluate(term.part(operand)) for operand in operands(node)]
        if not isinstance(node, Operation):
            return [] if isinstance(node, Call) else [number for choice in values for number in choice]
        if node.operator not in _OPERATORS:
            return []
        pairs = product(*values) if len(values) == 2 else product([Fraction(0)], *values)
        return [_OPERATORS[node.operator](a, b) for a, b in pairs if b or node.operator != "/"]

    return evaluate(term)


def shown_texts(node: Node, context: Context, fix: Fix) -> Iterator[str]:
    """The pieces of known text that an expression of the template may be made of."""
    from codemod.transforms.shared.text.known_text import (
        known_fragments,  # it reads templates, and so imports this module
    )

    for inner in node.walk():
        if isinstance(inner, Template):
            yield from (part.value for part in inner.children if isinstance(part, Text))
        elif isinstance(inner, Ref) and (loop := inner.binder()) is None:
            for value, module in _var_values(context, inner.root):
                yield from (text for text, _ in known_fragments(context, fix, value, module or context.module, set()))
        elif isinstance(inner, Ref) and isinstance(loop, Loop) and loop.collection and loop in node.ancestors():
            yield from shown_texts(loop.collection, context, fix)
