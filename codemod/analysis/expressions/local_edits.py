"""The edits of locals that leave a block with no instance, such as `enabled = true` becoming `false`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice

from codemod.analysis.expressions.validation import EditedLocal, Validation
from codemod.analysis.module import Module
from codemod.hcl.evaluation.values import Hidden, Value
from codemod.hcl.nodes import Address, Conditional, Node
from codemod.hcl.template import constant, unwrap

_MOST_TRIED = 64  # values for one local
_OPPOSITES = {"true": "false", "false": "true"}
_MOST_FOUND = 4  # of them, that leave the block no instances


def edits_that_remove_instances(today: Validation, address: Address) -> Iterator[EditedLocal]:
    module = today.module
    size = module.argument(address, "count") or module.argument(address, "for_each")
    if size is None or today.instances(address) == []:
        return
    expressions, names = _locals_behind(size, module)
    words = list(dict.fromkeys(filter(None, (constant(part) for node in expressions for part in node.walk()))))
    is_found = False
    for name in names:
        others = _other_values(today.value(module.local(name)[0].value), words)
        edits = (EditedLocal(name, value, is_flag) for value, is_flag in islice(others, _MOST_TRIED))
        for edit in islice((edit for edit in edits if today.after(edit).instances(address) == []), _MOST_FOUND):
            is_found = True
            yield edit
    if not is_found:  # it takes a value that was not tried, or several locals
        turned = _turned_conditions(today, expressions)
        yield from islice((edit for edit in turned if today.after(edit).instances(address) == []), _MOST_FOUND)


def _turned_conditions(today: Validation, expressions: list[Node]) -> Iterator[EditedLocal]:
    """Each condition that locals decide, with its other value."""
    conditions = (part.children[0] for node in expressions for part in node.walk() if isinstance(part, Conditional))
    for condition in islice(conditions, _MOST_TRIED):
        name = next((ref.address[-1] for ref in condition.references if ref.root == "local"), None)
        if name and isinstance(value := today.value(condition), bool):
            yield EditedLocal(name, not value, is_flag=False, condition=unwrap(condition))


def _locals_behind(node: Node, module: Module) -> tuple[list[Node], list[str]]:
    """The expressions that decide a value, and the names of the locals among them."""
    expressions, names = [node], dict[str, None]()
    for expression in expressions:
        for name in (ref.address[-1] for ref in expression.references if ref.root == "local"):
            if name not in names and (definitions := module.local(name)):
                names[name] = None
                expressions.append(definitions[0].value)
    return expressions, list(names)


def _other_values(value: Value, words: list[str]) -> Iterator[tuple[Value, bool]]:
    """What someone may write in its place, each with whether that only turns a bool."""
    if isinstance(value, bool):
        yield not value, True
    elif isinstance(value, str) and value in _OPPOSITES:
        yield _OPPOSITES[value], True
    elif isinstance(value, str) or value is None:
        yield from ((word, False) for word in ("", *words[:_MOST_FOUND]) if word != value)
    elif isinstance(value, Mapping):
        yield {}, False
        for key in sorted(value, key=lambda key: not isinstance(value[key], bool)):
            yield from (({**value, key: other}, is_flag) for other, is_flag in _other_values(value[key], words))
    elif value and not isinstance(value, Hidden):
        yield type(value)(), False  # an empty list, or 0
    if value is not None and not isinstance(value, bool | Hidden):
        yield None, False
