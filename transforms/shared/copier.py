"""Copies the user's expressions into new code, with the substitutions that the new place needs."""

from __future__ import annotations

from collections.abc import Iterable

from codemod.engine.edits import LINE_END, Code, Edit, Piece, splice
from codemod.hcl.nodes import Conditional, Node, Operation, Parens, Source, Traversal
from codemod.hcl.template import Template, unwrap


def joined(separator: str, codes: Iterable[Code]) -> Code:
    pieces: Code = []
    for index, code in enumerate(codes):
        pieces += [separator, *code] if index else code
    return pieces


def call(function: str, *arguments: Code) -> Code:
    return [f"{function}(", *joined(", ", arguments), ")"]


def _bare(node: Node) -> Node:
    """An expression without the `"${...}"` around it, unless that would drop a comment."""
    inner = unwrap(node)
    wrapping = node.source.text[node.start : inner.start] + node.source.text[inner.end : node.end]
    return node if isinstance(node, Parens) or "#" in wrapping or "/" in wrapping else inner


def _line_end(node: Node) -> list[Piece]:
    while isinstance(node, Conditional | Operation):
        node = node.children[-1]
    return [LINE_END] if isinstance(node, Template) and node.style == "heredoc" else []


class Copier:
    def __init__(self, substitutions: Iterable[Edit] = ()) -> None:
        self.substitutions = list(substitutions)

    def also(self, substitutions: Iterable[Edit]) -> Copier:
        return Copier([*substitutions, *self.substitutions])

    def range(self, source: Source, start: int, end: int) -> Code:
        return splice(source, start, end, self.substitutions)

    def argument(self, node: Node) -> Code:
        """The expression for a place inside brackets, where line breaks do not matter."""
        node = _bare(node)
        return [*self.range(node.source, node.start, node.end), *_line_end(node)]

    def value(self, node: Node) -> Code:
        """The expression for the right of an `=`, where a line break would end the expression."""
        inner = _bare(node)
        parts = sorted(inner.children, key=lambda child: child.start)
        edges = [inner.start, *(edge for part in parts for edge in (part.start, part.end)), inner.end]
        between = "".join(inner.source.text[edges[i] : edges[i + 1]] for i in range(0, len(edges), 2))
        is_loose = isinstance(inner, Conditional | Operation | Traversal) and "\n" in inner.text
        breaks = is_loose and ("\n" in between or any(isinstance(part, Conditional | Operation) for part in parts))
        return ["(", *self.argument(node), ")"] if breaks else self.argument(node)

    def operand(self, node: Node) -> Code:
        """The expression for a place next to an operator."""
        is_compound = isinstance(_bare(node), Conditional | Operation)
        return ["(", *self.argument(node), ")"] if is_compound else self.argument(node)

    def condition(self, node: Node) -> Code:
        """The expression for the left of a `?`."""
        return self.operand(node) if isinstance(_bare(node), Conditional) else self.value(node)
