"""The value of a Terragrunt expression, as far as the repository shows it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice, product
from typing import NamedTuple, Protocol

from codemod.hcl.nodes import (
    Access,
    Call,
    Conditional,
    Literal,
    Node,
    Object,
    Operation,
    Parens,
    Ref,
    Step,
    Tuple,
)
from codemod.hcl.scan import NAME, HclError
from codemod.hcl.template import Tag, Template, Text, escape, quote

_LONGEST_TEXT = 1 << 20
_MOST_CHOICES = 16


class Unknown(NamedTuple):
    """What only a run can tell, as a Terraform expression that keeps the known parts."""

    code: str = "terragrunt.unknown"
    choices: tuple[object, ...] = ()  # if given, it is one of these
    file: str = ""  # if given, it is the text of this file


def choices_of(value: object) -> tuple[object, ...]:
    return value.choices if isinstance(value, Unknown) and value.choices else (value,)


def either(first: object, second: object) -> Unknown:
    code = _bounded(f"({Unknown().code} ? {as_code(first)} : {as_code(second)})")
    choices = choices_of(first) + choices_of(second)
    return code._replace(choices=choices) if len(choices) <= _MOST_CHOICES else code


class LazyMap(Mapping[str, object]):
    """Each member is evaluated on first use. One that needs itself is unknown."""

    def __init__(self, members: Mapping[str, Callable[[], object]]) -> None:
        self._members = members
        self._known: dict[str, object] = {}

    def __getitem__(self, name: str) -> object:
        if name not in self._known:
            compute = self._members[name]
            self._known[name] = Unknown()
            try:
                self._known[name] = compute()
            except BaseException:
                del self._known[name]
                raise
        return self._known[name]

    def __contains__(self, name: object) -> bool:
        return name in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)


class Environment(Protocol):
    def variable(self, name: str) -> object: ...

    def call(self, name: str, arguments: list[object]) -> object: ...


def as_code(value: object) -> str:
    """The value as a Terraform expression."""
    if isinstance(value, Unknown):
        return value.code
    if isinstance(value, str):
        return quote(value)
    if isinstance(value, list):
        return _bounded(f"[{', '.join(map(as_code, value))}]").code
    if isinstance(value, Mapping):
        items = ", ".join(f"{quote(str(name))} = {as_code(member)}" for name, member in value.items())
        return _bounded(f"{{{items}}}").code
    return "null" if value is None else str(value).lower() if isinstance(value, int) else Unknown().code


def unknown_call(name: str, arguments: list[object]) -> Unknown:
    return _bounded(f"{name}({', '.join(map(as_code, arguments))})")


def _bounded(code: str) -> Unknown:
    """Locals that each use the one before twice would grow without end."""
    if len(code) > _LONGEST_TEXT:
        raise HclError(f"a Terragrunt value is longer than the limit of {_LONGEST_TEXT >> 20} MB", 0)
    return Unknown(code)


def evaluate(node: Node, names: Environment) -> object:
    if isinstance(node, Template):
        return evaluate(node.sole, names) if node.sole else _text(node, names)
    if isinstance(node, Ref):
        return _follow(names.variable(node.root), node.steps, names) if node.binder() is None else Unknown()
    if isinstance(node, Access):
        return _follow(evaluate(node.base, names), node.steps, names)
    if isinstance(node, Call):
        arguments = [evaluate(child, names) for child in node.children]
        if node.expands and not isinstance(arguments[-1], list):
            return unknown_call("unknown", arguments)
        last = arguments.pop() if node.expands else []
        return names.call(node.name, arguments + last if isinstance(last, list) else arguments)
    if isinstance(node, Literal):
        words = {"true": True, "false": False, "null": None}
        return int(node.text) if node.text.isdecimal() else words.get(node.text, Unknown(node.text))
    if isinstance(node, Parens):
        return evaluate(node.children[0], names)
    if isinstance(node, Tuple):
        return [evaluate(child, names) for child in node.children]
    if isinstance(node, Object):
        keys = [evaluate(item.children[0], names) if item.name is None else item.name for item in node.items]
        if all(isinstance(key, str) for key in keys):
            return LazyMap({str(k): partial(evaluate, i.value, names) for k, i in zip(keys, node.items, strict=True)})
        return unknown_call("unknown", [evaluate(item.value, names) for item in node.items])
    if isinstance(node, Conditional):
        condition = evaluate(node.children[0], names)
        if isinstance(condition, bool):
            return evaluate(node.children[1 if condition else 2], names)
        return either(*(evaluate(child, names) for child in node.children[1:]))
    operands = [evaluate(child, names) for child in node.children]
    if isinstance(node, Operation) and all(isinstance(operand, str | int | None) for operand in operands):
        first, last = operands[0], operands[-1]
        results = {"==": first == last, "!=": first != last, "!": not first, "&&": first and last, "||": first or last}
        return results.get(node.operator, Unknown())
    return unknown_call("unknown", operands)


def _follow(value: object, steps: list[Step], names: Environment) -> object:
    for step in steps:
        key = evaluate(step.key, names) if step.key else step.name
        if "splat" in step.kind:
            return unknown_call("unknown", [value])
        value = member(value, key)
    return value


class Missing(Unknown):
    """An error, which `try` and `lookup` pass over."""


def member(value: object, key: object) -> object:
    if isinstance(value, Mapping) and isinstance(key, str):
        return value[key] if key in value else Missing()
    if isinstance(value, list) and isinstance(key, int):
        return value[key] if key < len(value) else Missing()
    if isinstance(value, Missing) or value == Unknown():
        return value
    if isinstance(key, str) and re.fullmatch(NAME, key) and isinstance(value, Unknown):
        return _bounded(f"{value.code}.{key}")
    return _bounded(f"{as_code(value)}[{as_code(key)}]")


def _text(template: Template, names: Environment) -> object:
    parts = [_part(part, names) for part in template.children]
    whole = _joined(parts)
    if isinstance(whole, Unknown):
        ways = list(islice(product(*map(choices_of, parts)), _MOST_CHOICES + 1))
        return whole._replace(choices=tuple(map(_joined, ways))) if 1 < len(ways) <= _MOST_CHOICES else whole
    return whole


def _joined(parts: Sequence[object]) -> object:
    if all(isinstance(part, str) for part in parts):
        return _bounded("".join(map(str, parts))).code
    code, text = "", ""
    for part in parts:
        if isinstance(part, str):
            text += part
        else:
            code, text = code + escape(text, quoted=True, before="${") + "${" + as_code(part) + "}", ""
    return _bounded(f'"{code}{escape(text, quoted=True)}"')


def _part(part: Text | Tag, names: Environment) -> object:
    if isinstance(part, Text):
        return part.value
    value = evaluate(part.expression, names) if part.kind == "value" and part.expression else Unknown()
    return as_code(value) if isinstance(value, int) else value
