"""What the repository shows of the values that a template computes with: code, defaults, tfvars and callers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain, islice, product
from typing import NamedTuple

from codemod.analysis.expressions.precision import operands
from codemod.analysis.expressions.values import origins, select
from codemod.analysis.module import Module
from codemod.engine.context import Context
from codemod.engine.fix import Fix, Refusal
from codemod.hcl.evaluation.values import REJECTED, TooLarge, Value, operate, to_number
from codemod.hcl.nodes import Call, Literal, Loop, Node, Object, Operation, Ref
from codemod.hcl.template import Template, Text, constant, unwrap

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


def shown_numbers(term: Term, context: Context) -> list[Value]:
    """Values that a term takes, each an int or a Fraction. It may take others too."""
    known: dict[Term, list[Value]] = {}

    def numbers_of(term: Term) -> list[Value]:
        if term not in known:
            known[term] = []  # what a cycle sees
            numbers = (number for source in _sources(term, context) for number in compute(source))
            known[term] = list(dict.fromkeys(islice(numbers, _MOST_NUMBERS)))
        return known[term]

    def result(term: Term, function: Callable[..., Value], *arguments: Value) -> list[Value]:
        """A function's result in a list, which is empty where Terraform reports an error."""
        try:
            return [function(*arguments)]
        except REJECTED:
            return []
        except TooLarge as problem:
            place = context.place(term.node if term.module else context.target.block)
            raise Refusal(
                "T002.too-complex", f"the template's arithmetic cannot be checked: {place}: {problem}"
            ) from None

    def compute(term: Term) -> Iterator[Value]:
        node = term.node
        text = node.text if isinstance(node, Literal) else constant(node)
        choices = [numbers_of(term.part(operand)) for operand in operands(node)]
        if text is not None:
            yield from result(term, to_number, text)
        elif isinstance(node, Operation):
            for numbers in product(*choices) if choices else ():
                yield from result(term, operate, node.operator, list(numbers))
        elif not isinstance(node, Call):
            yield from chain(*choices)

    return numbers_of(term)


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
