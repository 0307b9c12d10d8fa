"""The function calls that differ between the old and the new code, and the sample values that make them act.

Many functions leave ordinary values as they are. Samples then agree whether such a call is there or not.
"""

from __future__ import annotations

import string
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from codemod.hcl.nodes import Call, Conditional, Node, Operation
from codemod.hcl.template import constant
from codemod.verify.matching.counterparts import spelling
from codemod.verify.rendering.excerpt import Formula
from codemod.verify.sampling.hints import ANYTHING, ONE_ELEMENT, SIZE, Hint, Part, Path, literal

_AWKWARD_TEXT = Hint("equals", ' a B/c&"é"\nd ')
_ALL_CHARACTERS = Hint("equals", string.ascii_letters + string.digits + string.punctuation + "\t\r\n")
_LONG_TEXT, _LONGEST_TEXT = 300, 100_000
_LARGE_COUNT = 12

_GIVE_BACK_THE_FIRST = """
    basename chomp lower pathexpand replace substr title trim trimprefix trimspace trimsuffix upper urlencode
    abs ceil floor parseint tonumber %
    coalesce coalescelist compact distinct element flatten lookup setsubtract slice sort toset try
""".split()
# The functions that often give back one of their arguments, and which. None: any of them.
_GIVES_BACK: dict[str, int | None] = {
    **dict.fromkeys(_GIVE_BACK_THE_FIRST, 0),
    **dict.fromkeys(("indent", "regex"), 1),
    **dict.fromkeys(("max", "merge", "min"), None),
}
_FEWEST_TO_CHOOSE_FROM = {"lookup": 3, "coalesce": 2, "coalescelist": 2, "merge": 2, "try": 2}
# Where the new code adds one of these, it only gives a value where it would otherwise fail.
_ONLY_PREVENT_FAILURE = ("element", "lookup", "try", "merge", "?")
_CHANGE_TEXT = "basename format indent jsonencode lower regex replace title upper urlencode yamlencode".split()
_CHANGE_NUMBERS = "abs ceil floor max min %".split()


class Applied(NamedTuple):
    """A call, a `%` operation, or a conditional whose condition has a call."""

    node: Call | Operation | Conditional
    formula: Formula  # that holds it, or that renders the template which does
    is_in_template: bool = False
    template_vars: Node | None = None

    @property
    def name(self) -> str:
        if isinstance(self.node, Conditional):
            return "?"
        return self.node.name.removeprefix("core::") if isinstance(self.node, Call) else self.node.operator

    @property
    def arguments_given_back(self) -> Sequence[int]:
        """The positions of the arguments that the result may well equal."""
        if isinstance(self.node, Conditional):
            return 1, 2
        count = len(self.node.children)
        is_expanded = isinstance(self.node, Call) and self.node.expands
        if self.name not in _GIVES_BACK or is_expanded or count < _FEWEST_TO_CHOOSE_FROM.get(self.name, 0):
            return ()
        if any(isinstance(outer, Call) and outer.name == "can" for outer in self.node.ancestors()):
            return ()  # its result is not used
        return [index for index in range(count) if _GIVES_BACK[self.name] in (None, index)]


def calls_in(expression: Node) -> Iterator[Call | Operation | Conditional]:
    for node in expression.walk():
        if isinstance(node, Call) or (isinstance(node, Operation) and node.operator == "%"):
            yield node
        if isinstance(node, Conditional) and any(calls_in(node.children[0])):
            yield node


def changed_calls(old: Sequence[Applied], new: Sequence[Applied]) -> tuple[list[Applied], list[Applied]]:
    """Of each side, the calls that the other does not spell the same way as often."""
    return _unmatched(old, new, lambda call: spelling(call.node))


def one_sided_calls(old: Sequence[Applied], new: Sequence[Applied]) -> tuple[list[Applied], list[Applied]]:
    """Of the changed calls, those that may do nothing, and that the other side lacks with the same constants."""
    # Calls of the same value are paired first, so that those which remain are the right ones.
    old, new = _unmatched(old, new, lambda call: (_signature(call), *map(spelling, call.node.children[:1])))
    dropped, added = _unmatched(old, new, _signature)
    return (
        [call for call in dropped if call.arguments_given_back],
        [call for call in added if call.arguments_given_back and call.name not in _ONLY_PREVENT_FAILURE],
    )


def _signature(call: Applied) -> Hashable:
    if isinstance(call.node, Conditional):
        condition = list(call.node.children[0].walk())
        return repr([node.name if isinstance(node, Call) else literal(node) for node in condition if _is_fixed(node)])
    return call.name, repr([literal(argument) for argument in call.node.children[1:]])


def _is_fixed(node: Node) -> bool:
    """A reference is spelled otherwise once its block is migrated."""
    return isinstance(node, Call) or bool(literal(node))


def _unmatched(
    old: Sequence[Applied], new: Sequence[Applied], key: Callable[[Applied], Hashable]
) -> tuple[list[Applied], list[Applied]]:
    before, after = Counter(map(key, old)), Counter(map(key, new))
    dropped, added = before - after, after - before
    return [call for call in old if key(call) in dropped], [call for call in new if key(call) in added]


def telling_values(call: Applied) -> Iterator[tuple[Node, Path, Hint]]:
    """For the arguments of a call, values that the function does not leave as they are."""
    name, arguments = call.name, call.node.children
    if not arguments:
        return
    subject = arguments[-1] if name in ("indent", "regex") else arguments[0]
    numbers = [value for argument in arguments for value in literal(argument) if type(value) is int]
    texts = arguments[1:] if name == "format" else [subject]
    if name in _CHANGE_TEXT:
        yield from ((text, (), hint) for text in texts for hint in (_AWKWARD_TEXT, _ALL_CHARACTERS))
    if name == "substr" or (name == "format" and "%." in (constant(subject) or "")):
        length = min(sum(numbers) + _LONG_TEXT, _LONGEST_TEXT)
        long_text = Hint("equals", ("a long text, " * length)[:length])
        yield from ((text, (), long_text) for text in texts)
    if name == "trim" and (cut := constant(arguments[-1])):
        yield subject, (), Hint("equals", f"{cut}text{cut}")
    if name in _CHANGE_NUMBERS:
        values = (-1.5, 1.5) if name in ("abs", "ceil", "floor") else (0, max(numbers, default=_LARGE_COUNT) + 1)
        yield from ((argument, (), Hint("equals", value)) for argument in arguments for value in values)
    if name in ("parseint", "tonumber"):
        yield subject, (), Hint("equals", "007")
    if name == "pathexpand":
        yield subject, (), Hint("equals", "~/sample")
    if name == "setsubtract":
        yield from ((argument, (Part.OF_LIST,), Hint("equals", "in both")) for argument in arguments)
    if name == "element":
        yield subject, (), ONE_ELEMENT
        yield arguments[-1], (), Hint("equals", _LARGE_COUNT)
    if name == "slice":
        yield subject, (max(numbers, default=0) + 1,), ANYTHING
    if name == "coalescelist":
        yield subject, (), SIZE
