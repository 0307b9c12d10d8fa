"""Turns tree-sitter's parse of an expression into nodes.

Tree-sitter sees a masked copy: ASCII only, so that a byte is a character, and with each string reduced to a
name, because `template` reads those. It takes some 500 bytes for each blank, so long runs of them are cut out.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from codemod import memory
from codemod.hcl.nodes import (
    Access,
    Call,
    Conditional,
    For,
    Item,
    Literal,
    Node,
    Object,
    Operation,
    Parens,
    Ref,
    Source,
    Step,
    Traversal,
    Tuple,
    Word,
)
from codemod.hcl.scan import MAX_DIGITS, MAX_NESTING, HclError, check_characters, opaque_ranges, too_deep
from codemod.hcl.template import constant

if TYPE_CHECKING:
    from tree_sitter import Node as Tree
    from tree_sitter import Parser

LONGEST_EXPRESSION = 1 << 20
_LONGEST_KEPT = 1000
_BYTES_A_CHARACTER = 500  # that tree-sitter may take
_MOST_OPERATORS = 1000  # each nests the ones before it
_MANY_BLANKS = " " * 12
_BRACKET = r"[][{}()]"
_NOT_ASCII_OR_NAMESPACE = r"[^\0-\x7f]|(?<!\s)\s*+::\s*+"
_KEY_IN_PARENS = r"\n(?=[ \t]*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)[ \t]*(?:=(?![=>])|:))"
_SPLAT = r"\[\s*\*\s*\]|\.\s*\*"
PRECEDENCE = {
    operator: level
    for level, operators in enumerate(["||", "&&", "== !=", "< <= > >=", "+ -", "* / %"])
    for operator in operators.split()
}
_GROUPING = frozenset(
    ["operation", "binary_operation", "unary_operation", "conditional", "literal_value", "collection_value",
     "for_expr", "index", "splat", "attr_splat", "full_splat"]
)  # fmt: skip
_STEPS = {"get_attr": "attribute", "new_index": "index", "legacy_index": "legacy", ".*": "attribute splat",
          "[*]": "splat"}  # fmt: skip
_LITERALS = {"numeric_lit": "number", "bool_lit": "bool", "null_lit": "null"}


@cache
def _parser() -> Parser:
    import tree_sitter
    import tree_sitter_hcl

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_hcl.language()))


def _tree(code: str) -> Tree:
    if len(code) > _LONGEST_KEPT:
        memory.check_room(len(code) * _BYTES_A_CHARACTER)
    tree = _parser().parse(code.encode()).root_node
    return _parser().parse(_repair(code).encode()).root_node if tree.has_error else tree


_kept_tree = lru_cache(maxsize=1024)(_tree)  # with their strings masked, half of all expressions repeat


def object_item(key: Node, value: Node) -> Item:
    item = Item(key.source, key.start, value.end, [key, value])
    item.name = key.text if isinstance(key, Literal) else constant(key)
    return item


def _repair(code: str) -> str:
    """Rewrites, at the same length, the valid code that the grammar rejects."""
    code = re.sub(r"(?<![\w.])\d+[eE][+-]?\d+", lambda number: "1" * len(number[0]), code)
    code = re.sub(_SPLAT, lambda splat: "".join(splat[0].split()).ljust(len(splat[0])), code)
    chars = list(code)
    for found in re.finditer(_KEY_IN_PARENS, code):  # it would see a call of the line before
        if code[max(0, found.start() - 400) : found.start()].rstrip()[-1:] not in "{[(,?:":
            chars[found.start()] = ","
    return "".join(chars)


class ExpressionParser:
    def __init__(self, source: Source, start: int, end: int, string: Callable[[Source, int, int], Node]) -> None:
        self._string = string
        self.source, self.offset = source, start - len("a=(")
        self.strings: dict[int, int] = {}
        code = self.code = f"a=({self._mask(start, end)})"
        self._check_nesting(code)
        if len(code) > MAX_DIGITS and (number := re.search(rf"(?<!\w)(?:0x\w|\d)[\da-fA-F]{{{MAX_DIGITS}}}", code)):
            raise HclError(f"a number has more than the limit of {MAX_DIGITS} digits", number.start() + self.offset)
        self._cuts, self._bytes_cut = [0], [0]  # where the parsed copy goes on after a cut, and all that is cut by then
        if _MANY_BLANKS in code:
            code = re.sub(f"{_MANY_BLANKS} *", self._cut, code)
        if len(code) > LONGEST_EXPRESSION:
            raise HclError(f"an expression is larger than the limit of {LONGEST_EXPRESSION >> 20} MB of code", start)
        tree = _tree(code) if len(code) > _LONGEST_KEPT else _kept_tree(code)
        if tree.has_error or (body := tree.children[0]).child_count != 1:
            raise HclError("syntax error", min(max(self._first_error(tree), start), end))
        self.root = body.children[0].children[-1]

    def _mask(self, start: int, end: int) -> str:
        text, pieces = self.source.text, []
        for first, last, is_comment in opaque_ranges(text, start, end):
            pieces += [text[start:first], ("" if is_comment else " s").ljust(last - first)]
            if not is_comment:
                self.strings[first] = last
            start = last
        code = "".join(pieces) + text[start:end]
        check_characters(code, end - len(code))
        is_plain = code.isascii() and "::" not in code
        return code if is_plain else re.sub(_NOT_ASCII_OR_NAMESPACE, lambda found: "_" * len(found[0]), code)

    def _cut(self, blanks: re.Match[str]) -> str:
        self._bytes_cut.append(self._bytes_cut[-1] + len(blanks[0]) - 1)
        self._cuts.append(blanks.end() - self._bytes_cut[-1])
        return " "

    def _position(self, byte: int) -> int:
        return byte + self.offset + self._bytes_cut[bisect_right(self._cuts, byte) - 1]

    def _check_nesting(self, code: str) -> None:
        if code.count("(") + code.count("[") + code.count("{") > MAX_NESTING:
            depth = 0
            for bracket in re.finditer(_BRACKET, code):
                depth += 1 if bracket[0] in "([{" else -1
                if depth > MAX_NESTING:
                    raise too_deep(bracket.start() + self.offset)

    def _first_error(self, tree: Tree) -> int:
        while broken := next((child for child in tree.children if child.has_error), None):
            tree = broken
        return self._position(tree.start_byte)

    def _range(self, tree: Tree) -> tuple[int, int]:
        start, end = self._position(tree.start_byte), self._position(tree.end_byte)
        return start - (start - 1 in self.strings), self.strings.get(end - 2, end)

    def _word(self, tree: Tree) -> Word:
        start, end = self._range(tree)
        return Word(self.source.text[start:end].strip('"'), start, end)

    def expression(self, tree: Tree) -> Node:
        # The grammar's precedence is not HCL's, so operators and operands are regrouped from a flat list.
        tokens: list[tuple[str, Tree]] = []
        stack = [tree]
        while stack:
            current = stack.pop()
            kind = current.type
            if kind == "expression" or kind in _GROUPING:
                stack += current.children[::-1]
            else:
                tokens.append((kind, current))
        self.source.count_tokens(len(tokens), self.offset + len("a=("))
        tokens.append(("end", tree))
        tokens.reverse()
        return self._conditional(tokens)

    def _conditional(self, tokens: list[tuple[str, Tree]]) -> Node:
        condition = self._binary(tokens, 0)
        if tokens[-1][0] != "?":
            return condition
        tokens.pop()
        then = self._conditional(tokens)
        tokens.pop()
        otherwise = self._conditional(tokens)
        return Conditional(self.source, condition.start, otherwise.end, [condition, then, otherwise])

    def _binary(self, tokens: list[tuple[str, Tree]], lowest: int) -> Node:
        left, length = self._operand(tokens), 0
        while PRECEDENCE.get(tokens[-1][0], -1) >= lowest:
            if (length := length + 1) > _MOST_OPERATORS:
                raise HclError(f"more than the limit of {_MOST_OPERATORS:,} operators in a row", left.start)
            operator = tokens.pop()[0]
            right = self._binary(tokens, PRECEDENCE[operator] + 1)
            left = operation = Operation(self.source, left.start, right.end, [left, right])
            operation.operator = operator
        return left

    def _operand(self, tokens: list[tuple[str, Tree]]) -> Node:
        kind, tree = tokens.pop()
        start, end = self._range(tree)
        if kind in ("-", "!"):
            operand = self._operand(tokens)
            operation = Operation(self.source, start, operand.end, [operand])
            operation.operator = kind
            return operation
        base: Node | None = None
        if kind == "(":
            inner = self._conditional(tokens)
            base = Parens(self.source, start, self._range(tokens.pop()[1])[1], [inner])
        elif kind != "variable_expr" or start in self.strings:
            base = self._term(kind, tree, start, end)
        steps = []
        while tokens[-1][0] in _STEPS:
            steps.append(self._step(*tokens.pop()))
        keys = [step.key for step in steps if step.key]
        node: Traversal
        if base is None:
            node = ref = Ref(self.source, start, steps[-1].end if steps else end, keys)
            ref.root = self.source.text[start:end]
        elif steps:
            node = access = Access(self.source, start, steps[-1].end, [base, *keys])
            access.base = base
        else:
            return base
        node.steps = steps
        return node

    def _step(self, kind: str, tree: Tree) -> Step:
        start, end = self._range(tree)
        if "*" in kind and (written := re.compile(_SPLAT).match(self.code, start - self.offset)):
            end = written.end() + self.offset
        if kind == "new_index":
            key = self.expression(tree.children[1])
            return Step("index", start, end, constant(key) or "", key)
        name = self._word(tree.children[1]).text if kind == "get_attr" else ""
        return Step(_STEPS[kind], start, end, self.source.text[start + 1 : end] if kind == "legacy_index" else name)

    def _expressions(self, trees: list[Tree]) -> list[Node]:
        return [self.expression(tree) for tree in trees if tree.type == "expression"]

    def _term(self, kind: str, tree: Tree, start: int, end: int) -> Node:
        source = self.source
        if kind == "variable_expr":
            return self._string(source, start, end)
        if kind in _LITERALS:
            return Literal(source, start, end, _LITERALS[kind])
        children = tree.children
        if kind == "function_call":
            arguments = children[2].children if len(children) > 3 else []
            name, expands = self._word(children[0]).text, bool(arguments) and arguments[-1].type == "ellipsis"
            return Call(source, start, end, name, self._expressions(arguments), expands=expands)
        if kind == "tuple":
            return Tuple(source, start, end, self._expressions(children))
        if kind == "object":
            return Object(source, start, end, [self._item(child) for child in children if child.type == "object_elem"])
        intro, results = children[1].children, self._expressions(children)
        collection = self._expressions(intro)
        condition = self._expressions(children[-2].children) if children[-2].type == "for_cond" else []
        loop = For(source, start, end, collection + results + condition)
        loop.variables = [self._word(child) for child in intro if child.type == "identifier"]
        loop.collection, loop.key, loop.value = collection[0], results[0] if results[1:] else None, results[-1]
        return loop

    def _item(self, tree: Tree) -> Item:
        key, value = self._expressions(tree.children)
        return object_item(
            Literal(self.source, key.start, key.end, "string") if isinstance(key, Ref) and not key.steps else key,
            value,
        )
