"""The value of a Terragrunt expression. What only a run can tell becomes Terraform code that keeps the known parts."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice, product

from codemod.hcl.evaluation import values
from codemod.hcl.evaluation.evaluator import Budget, Evaluator, Scope
from codemod.hcl.evaluation.functions import join
from codemod.hcl.evaluation.values import REJECTED, Hidden, TooLarge, Value, check_count, check_length, to_text
from codemod.hcl.nodes import Call, Conditional, For, Node, Object, Ref
from codemod.hcl.scan import NAME, HclError
from codemod.hcl.template import Tag, Template, Text, escape, quote
from codemod.project.terragrunt.data_files import DECODERS, Undecodable, decode_file

MOST_STEPS = 200_000  # for one unit
_MOST_CHOICES = 16
_ANY_VALUE = "terragrunt.unknown"


class Unknown(Hidden):
    """What only a run can tell, as a Terraform expression."""

    def __init__(self, code: str = _ANY_VALUE, choices: tuple[Value, ...] = (), file: str = "") -> None:
        check_length(len(code))
        self.code = code
        self.choices = choices  # if given, it is one of these
        self.file = file  # if given, it is the text of this file


class Missing(Unknown):
    """An error, which `try` and `lookup` pass over."""


def choices_of(value: Value) -> tuple[Value, ...]:
    return value.choices if isinstance(value, Unknown) and value.choices else (value,)


def either(first: Value, second: Value) -> Unknown:
    choices = choices_of(first) + choices_of(second)
    code = f"({_ANY_VALUE} ? {as_code(first)} : {as_code(second)})"
    return Unknown(code, choices if len(choices) <= _MOST_CHOICES else ())


def unknown_call(name: str, arguments: list[Value], file: str = "") -> Unknown:
    return Unknown(f"{name}({join(', ', map(as_code, arguments))})", file=file)


def as_code(value: Value) -> str:
    """The value as a Terraform expression. Raises TooLarge."""
    if isinstance(value, Unknown):
        return value.code
    if isinstance(value, str):
        return quote(value)
    if isinstance(value, list):
        return f"[{join(', ', map(as_code, value))}]"
    if isinstance(value, Mapping):
        return "{" + join(", ", (f"{quote(str(name))} = {as_code(item)}" for name, item in value.items())) + "}"
    try:
        return "null" if value is None else to_text(value)
    except REJECTED:  # a date from a YAML file
        return _ANY_VALUE


def code_of(value: Value, written: Node) -> str:
    """`as_code`, with an error that names the place of a value that is too large."""
    try:
        return as_code(value)
    except TooLarge as problem:
        raise HclError.at(written, str(problem)) from None


class LazyMap(Mapping[str, Value]):
    """Each member is evaluated on first use. One that needs itself is unknown."""

    def __init__(self, members: Mapping[str, Callable[[], Value]]) -> None:
        self._members = members
        self._known: dict[str, Value] = {}

    def __getitem__(self, name: str) -> Value:
        if name not in self._known:
            compute = self._members[name]
            self._known[name] = Unknown()
            try:
                self._known[name] = compute()
            except BaseException:
                self._known.clear()  # they may be large, and thousands of units may fail in the same way
                raise
        return self._known[name]

    def __contains__(self, name: object) -> bool:
        return name in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)


def member(value: Value, key: Value) -> Value:
    if isinstance(value, Unknown) and value.code == _ANY_VALUE:
        return value
    if isinstance(value, Unknown) and isinstance(key, str) and re.fullmatch(NAME, key):
        return Unknown(f"{value.code}.{key}")
    if isinstance(value, Unknown) or isinstance(key, Unknown):
        return Unknown(f"{as_code(value)}[{as_code(key)}]")
    try:
        return values.member(value, key)
    except REJECTED:
        return Missing()


def merge(*maps: Value) -> Value:
    given = [each for each in maps if each is not None]
    if not all(isinstance(each, Mapping) for each in given):
        return unknown_call("merge", given)
    check_count(sum(map(len, given)))
    return LazyMap({name: partial(member, each, name) for each in given for name in each})


def _first_valid(*choices: Value) -> Value:
    """The result of `try`."""
    possible = [choice for choice in choices if not isinstance(choice, Missing)] or [Missing()]
    return unknown_call("try", possible) if isinstance(possible[0], Unknown) and possible[1:] else possible[0]


class PartialEvaluator(Evaluator):
    """Evaluates what is known, and raises HclError past a limit. A subclass gives variables and more functions."""

    def __init__(self, budget: Budget | None = None) -> None:
        super().__init__(budget or Budget(MOST_STEPS))

    def variable(self, name: str) -> Value:
        """What a reference starts with, such as `local`."""
        return Unknown()

    def reference(self, ref: Ref, scope: Scope) -> Value:
        return self.follow(self.variable(ref.root), ref.steps, scope) if ref.binder() is None else Unknown()

    def undecided(self, node: Conditional, condition: Hidden, scope: Scope) -> Value:
        return self._counted(either(*(self.evaluate(branch, scope) for branch in node.children[1:])))

    def rejected(self, node: Node) -> Value:
        return Unknown()

    def too_large(self, node: Node, problem: TooLarge) -> Value:
        raise HclError.at(node, str(problem))

    def hidden(self, result: Hidden, operands: list[Value]) -> Value:
        return self._counted(unknown_call("unknown", operands))

    def unknown_loop(self, node: For, collection: Hidden, scope: Scope) -> Value:
        inner = {**scope, **{word.text: Unknown() for word in node.variables}}
        return self.hidden(collection, [collection, *(self.evaluate(child, inner) for child in node.children[1:])])

    def member(self, collection: Value, key: Value) -> Value:
        found = member(collection, key)
        return self._counted(found) if isinstance(collection, Unknown) or isinstance(key, Unknown) else found

    def _counted(self, value: Value) -> Value:
        if isinstance(value, Unknown):
            self.budget.spend_on(value.code)
        return value

    def object(self, node: Object, scope: Scope) -> Value:
        """Most inputs are never asked for."""
        if any(item.name is None for item in node.items):
            return super().object(node, scope)
        return LazyMap({item.name or "": partial(self.evaluate, item.value, scope) for item in node.items})

    def template(self, template: Template, scope: Scope) -> Value:
        """The text in a directive is kept once, whatever its condition."""
        if (text := template.constant) is not None:
            return text
        parts = [self._part(part, scope) for part in template.children]
        whole = _joined(parts)
        if isinstance(whole, Unknown):
            ways = list(islice(product(*map(choices_of, parts)), _MOST_CHOICES + 1))
            whole.choices = tuple(map(_joined, ways)) if 1 < len(ways) <= _MOST_CHOICES else ()
            for way in whole.choices:
                self.budget.spend_on(as_code(way))
        return self._counted(whole)

    def _part(self, part: Text | Tag, scope: Scope) -> Value:
        if isinstance(part, Text):
            return part.value
        value = self.evaluate(part.expression, scope) if part.kind == "value" and part.expression else Unknown()
        return to_text(value) if isinstance(value, int) else value

    def call(self, call: Call, scope: Scope) -> Value:
        if call.name != "try" or call.expands:
            return self._counted(super().call(call, scope))
        choices = []
        for child in call.children:
            try:
                choices.append(self.evaluate(child, scope))
            except Undecodable:  # Terragrunt's own decoder may take it
                choices.append(Unknown())
        return self._counted(_first_valid(*choices))

    def function(self, name: str, arguments: list[Value]) -> Value:
        try:
            if name == "merge":
                return merge(*arguments)
            if name == "lookup":
                return _first_valid(member(arguments[0], arguments[1]), *arguments[2:])
            if name in DECODERS:
                return _decoded(name, *arguments)
            result = super().function(name, arguments)
        except REJECTED:
            return unknown_call(name, arguments)
        is_computed = isinstance(result, Unknown) or not isinstance(result, Hidden)
        return result if is_computed else unknown_call(name, arguments)


def _decoded(name: str, source: Value) -> Value:
    if not isinstance(source, Unknown):
        return DECODERS[name](to_text(source))
    try:
        return decode_file(name, source.file) if source.file else unknown_call(name, [source])
    except FileNotFoundError:
        return Missing()


def _joined(parts: Sequence[Value]) -> Value:
    if all(isinstance(part, str) for part in parts):
        return join("", parts)
    code, text = "", ""
    for part in parts:
        if isinstance(part, str):
            text += part
        else:
            code, text = code + escape(text, quoted=True, before="${") + "${" + as_code(part) + "}", ""
        check_length(len(code) + len(text))
    return Unknown(f'"{code}{escape(text, quoted=True)}"')
