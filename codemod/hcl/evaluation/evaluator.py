"""The walk over an expression. A subclass says what names mean, and what becomes of unknown values and errors."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence

from codemod.hcl.evaluation.functions import ON_SHAPES, ON_VALUES, join
from codemod.hcl.evaluation.values import (
    OPAQUE,
    REJECTED,
    UNKNOWN,
    Hidden,
    TooLarge,
    Value,
    check_count,
    entries,
    hidden_among,
    member,
    operate,
    parts_of,
    to_bool,
    to_number,
    to_text,
)
from codemod.hcl.nodes import (
    Access,
    Call,
    Conditional,
    For,
    Literal,
    Loop,
    Node,
    Object,
    Operation,
    Parens,
    Ref,
    Step,
    Tuple,
)
from codemod.hcl.template import Tag, Template, Text

Scope = Mapping[str, Value]  # the variables of the loops around an expression

_KEYWORDS = {"true": True, "false": False, "null": None}
_CHARACTERS_A_STEP = 256
_ELEMENTS_A_STEP = 32


class Budget:
    """Bounds the time and memory of many evaluations together. Each node is a step, and a large value is several."""

    def __init__(self, steps: int) -> None:
        self._limit = self._left = steps

    @property
    def is_spent(self) -> bool:
        return self._left < 0

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise TooLarge(f"evaluating it takes more than the limit of {self._limit:,} steps")

    def spend_on(self, value: Value) -> None:
        if isinstance(value, str):
            self.spend(len(value) // _CHARACTERS_A_STEP)
        elif isinstance(value, list | Mapping):
            check_count(len(value))
            self.spend(len(value) // _ELEMENTS_A_STEP)


class Evaluator(ABC):
    def __init__(self, budget: Budget) -> None:
        self.budget = budget

    @abstractmethod
    def reference(self, ref: Ref, scope: Scope) -> Value:
        """The value of a reference that is to no loop variable."""

    @abstractmethod
    def undecided(self, node: Conditional, condition: Hidden, scope: Scope) -> Value:
        """The value of a conditional whose condition is not known."""

    @abstractmethod
    def rejected(self, node: Node) -> Value:
        """What stands for an expression that Terraform rejects."""

    @abstractmethod
    def too_large(self, node: Node, problem: TooLarge) -> Value:
        """What stands for a value past a limit."""

    def hidden(self, result: Hidden, operands: list[Value]) -> Value:
        """What stands for a result that is not known, because one of its operands is not."""
        return result

    def evaluate(self, node: Node, scope: Scope) -> Value:
        try:
            self.budget.spend(1)
            return self.compute(node, scope)
        except REJECTED:
            return self.rejected(node)
        except TooLarge as problem:
            return self.too_large(node, problem)

    def compute(self, node: Node, scope: Scope) -> Value:
        match node:
            case Template():
                return self.evaluate(node.sole, scope) if node.sole else self._made(self.template(node, scope))
            case Ref() if node.root in scope:
                return self.follow(scope[node.root], node.steps, scope)
            case Ref():
                return self.reference(node, scope)
            case Call():
                return self.call(node, scope)
            case Literal(kind="string"):
                return node.text
            case Literal():
                return _KEYWORDS[node.text] if node.text in _KEYWORDS else to_number(node.text)
            case Parens():
                return self.evaluate(node.children[0], scope)
            case Access():
                return self.follow(self.evaluate(node.base, scope), node.steps, scope)
            case Tuple():
                return [self.evaluate(child, scope) for child in node.children]
            case Object():
                return self.object(node, scope)
            case Conditional():
                condition = self.evaluate(node.children[0], scope)
                if isinstance(condition, Hidden):
                    return self.undecided(node, condition, scope)
                return self.evaluate(node.children[1 if to_bool(condition) else 2], scope)
            case Operation():
                operands = [self.evaluate(child, scope) for child in node.children]
                if node.operator in ("==", "!=") and None not in operands:
                    self.hidden_within(operands)  # comparing costs as much
                result = operate(node.operator, operands)
                return self.hidden(result, operands) if isinstance(result, Hidden) else result
            case For():
                return self._for(node, scope)
        return self.hidden(UNKNOWN, [])  # a map that is written as a block, as in Terraform 0.11

    def _made(self, value: Value) -> Value:
        self.budget.spend_on(value)
        return value

    def hidden_within(self, value: Value) -> Hidden | None:
        """What a result is that needs each part of a value. None if all are known."""
        try:
            parts = parts_of(value)
        except TooLarge:
            self.budget.spend(1000)  # it took a while to find that out
            raise
        self.budget.spend_on(parts)
        return hidden_among(*parts)

    def member(self, collection: Value, key: Value) -> Value:
        return member(collection, key)

    def follow(self, value: Value, steps: Sequence[Step], scope: Scope) -> Value:
        for index, step in enumerate(steps):
            if "splat" not in step.kind:
                value = self.member(value, self.evaluate(step.key, scope) if step.key else step.name)
            elif isinstance(value, Hidden):
                return self.hidden(value, [value])
            else:
                inner = steps[index + 1 :]
                is_legacy = step.kind == "attribute splat"  # which ends at the first index
                end = next((at for at, later in enumerate(inner) if is_legacy and later.kind == "index"), len(inner))
                elements = value if isinstance(value, list) else [] if value is None else [value]
                self.budget.spend(len(elements))
                return self.follow([self.follow(one, inner[:end], scope) for one in elements], inner[end:], scope)
        return value

    def object(self, node: Object, scope: Scope) -> Value:
        return self._object_of([[self.evaluate(part, scope) for part in item.children] for item in node.items])

    def _object_of(self, pairs: list[list[Value]]) -> Value:
        if hidden := hidden_among(*(key for key, _ in pairs)):
            return self.hidden(hidden, [value for _, value in pairs])
        return {to_text(key): value for key, value in pairs}

    def _iterations(self, loop: Loop, collection: Value, scope: Scope) -> Iterator[Scope]:
        names = [word.text for word in loop.variables]
        for entry in entries(collection):
            self.budget.spend(1)
            yield {**scope, **dict(zip(names, entry[-len(names) :], strict=True))}

    def unknown_loop(self, node: For, collection: Hidden, scope: Scope) -> Value:
        """The value of a `for` whose collection is not known."""
        return collection

    def _for(self, node: For, scope: Scope) -> Value:
        collection, last = self.evaluate(node.children[0], scope), node.children[-1]
        if isinstance(collection, Hidden):
            return self.unknown_loop(node, collection, scope)
        pairs, conditions = [], []
        for inner in self._iterations(node, collection, scope):
            conditions.append(last is node.value or self.evaluate(last, inner))
            if not isinstance(conditions[-1], Hidden) and to_bool(conditions[-1]):
                pairs.append([node.key and self.evaluate(node.key, inner), self.evaluate(node.value, inner)])
        if hidden := hidden_among(*conditions):
            return self.unknown_loop(node, self.hidden(hidden, [collection]), scope)
        if node.groups:
            grouped: dict[Value, list[Value]] = {}
            for key, value in pairs:
                grouped.setdefault(key, []).append(value)
            pairs = [list(group) for group in grouped.items()]
        return self._object_of(pairs) if node.key else [value for _, value in pairs]

    def template(self, template: Template, scope: Scope) -> Value:
        return self._text_in(template, template, scope) if template.mentions("{") else template.constant

    def _text_in(self, template: Template, parent: Node, scope: Scope) -> Value:
        """The text of the parts that stand directly in the template, or in one of its directives."""
        pieces: list[Value] = []
        condition: Value = None
        for part in (part for part in template.children if part.parent is parent):
            value = self.evaluate(part.expression, scope) if isinstance(part, Tag) and part.expression else None
            if isinstance(part, Text):
                pieces.append(part.value)
            elif isinstance(value, Hidden):
                condition = value
                pieces.append(value)
            elif part.kind == "value":
                pieces.append(value)
            elif part.kind == "for":
                rounds = self._iterations(part, value, scope)
                pieces += [self._made(self._text_in(template, part, inner)) for inner in rounds]
            elif part.kind == "if":
                condition = to_bool(value)
                pieces.append(self._text_in(template, part, scope) if condition else "")
            elif part.kind == "else" and condition is False:
                pieces.append(self._text_in(template, part, scope))
        text = join("", (to_text(piece) for piece in pieces if not isinstance(piece, Hidden)))
        return hidden_among(*pieces) or text

    def call(self, call: Call, scope: Scope) -> Value:
        arguments = [self.evaluate(child, scope) for child in call.children]
        if call.expands:
            if isinstance(arguments[-1], Hidden):
                return self.hidden(hidden_among(*arguments) or OPAQUE, arguments)
            arguments += arguments.pop()
        return self._made(self.function(call.name, arguments))

    def function(self, name: str, arguments: list[Value]) -> Value:
        """OPAQUE for a function that is not computed here."""
        if name in ON_SHAPES:
            return hidden_among(*arguments) or ON_SHAPES[name](*arguments)
        hidden = self.hidden_within(arguments)
        if name == "lookup" and hidden is OPAQUE:
            hidden = hidden_among(*arguments[:2])
        return hidden or (ON_VALUES[name](*arguments) if name in ON_VALUES else OPAQUE)
