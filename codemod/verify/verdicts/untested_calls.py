"""Finds calls that only one side makes, and whose effect no sample shows.

The side that makes the call is evaluated once more without it. If that changes nothing on the samples where the two
sides agreed, those samples say nothing about the call.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Generator, Hashable, Iterator, Sequence
from typing import Any

from codemod.hcl.nodes import Address, Call, Conditional, Node, Ref, top_block
from codemod.hcl.template import constant, unwrap
from codemod.verify.matching.counterparts import spelling
from codemod.verify.modules import ModuleCopy
from codemod.verify.rendering.excerpt import Excerpt, Formula, in_order, inputs_of
from codemod.verify.rendering.program import RENDERING_TYPES, Program
from codemod.verify.rendering.translate import Omission
from codemod.verify.sampling.changed_calls import Applied
from codemod.verify.sampling.hints import literal
from codemod.verify.verdicts.comparisons import Comparison
from codemod.verify.verdicts.conclusions import Agreed
from codemod.verify.verdicts.trials import Evaluation, Job, Rendered, Trials


class _Rerun:
    """The agreeing trials of some comparisons, with one side evaluated as if it lacked a call."""

    def __init__(self, side: Program, omission: Omission, ends: list[tuple[Formula, Evaluation]]) -> None:
        self.program = Program(side.excerpt, side.neighbours, omission=omission)
        self._evaluations = [(end, real, Evaluation(self.program, in_order([end]), real.inputs)) for end, real in ends]

    @property
    def shows_the_call(self) -> bool:
        changes = (_result(end, real) != _result(end, rerun) for end, real, rerun in self._evaluations)
        return not self.program.failure and any(changes)


def untested_calls(
    trials: Trials, agreed: Agreed, blocks: set[Address]
) -> Generator[Sequence[Job], Rendered, dict[Address, str]]:
    """For those of the blocks that such a call bears on, the reason why they are not checked."""
    open_calls: list[tuple[str, set[Address], list[_Rerun]]] = []
    for side, call, comparisons in trials.one_sided:
        is_old = side is trials.old
        ends = {one: end for one in comparisons if (end := one.old if is_old else one.new) and agreed[one]}
        ends = {one: end for one, end in ends.items() if call.formula in in_order([end])}
        affected = _blocks_affected(call, ends) & blocks
        if affected and not _is_harmless(call, side.excerpt):
            evaluated = [(end, t.old if is_old else t.new) for one, end in ends.items() for t in agreed[one]]
            positions = () if call.is_in_template else call.arguments_given_back
            reruns = [_Rerun(side, Omission(call.node, position), evaluated) for position in positions]
            open_calls.append((_reason(call, "old" if is_old else "new"), affected, reruns))
    if programs := [rerun.program for _, _, reruns in open_calls for rerun in reruns]:
        yield programs
    return {
        block: reason
        for reason, affected, reruns in open_calls
        if not (reruns and all(rerun.shows_the_call for rerun in reruns))
        for block in affected
    }


def _reason(call: Applied, side: str) -> str:
    if call.name == "element":
        return "only the old code calls element(), and on no sample does its index wrap around"
    if call.name == "?":
        return "only the old code has one of its conditions, and no sample takes each branch"
    what = "takes a remainder with %" if call.name == "%" else f"calls {call.name}()"
    return f"only the {side} code {what}, and no sample shows what that changes"


def _blocks_affected(call: Applied, comparisons: Collection[Comparison]) -> set[Address]:
    """A call in a block's own arguments bears on that block. Any other bears on all that are compared with it."""
    blocks = {block for comparison in comparisons for block in comparison.blocks}
    return {block for block in blocks if call.formula.address[: len(block)] == block} or blocks


def _result(end: Formula, evaluation: Evaluation) -> Any:
    """Of a block that renders a text, the text alone counts, and not its vars."""
    if end.role in RENDERING_TYPES:
        return [instance.get("rendered") for instance in evaluation.instances(end)]
    return evaluation.value(end)


def _is_harmless(call: Applied, excerpt: Excerpt) -> bool:
    """Whether the call needs no sample of its own."""
    if call.is_in_template:
        return False
    if call.name == "element" and _never_wraps(call.node, excerpt.module):
        return True
    if call.name == "replace" and _escapes_a_template(call.node, excerpt.module):
        return True
    subject = call.node.children[0] if call.name == "?" else call.node
    return not any(_varies(node, call, excerpt) for node in subject.walk() if isinstance(node, Ref))


def _escapes_a_template(replace: Node, module: ModuleCopy) -> bool:
    """Whether it rewrites only a $$ or %{ for templatestring. No sample of a value is written as a template."""
    searched = [constant(node) or "" for node in replace.children[1:2]]
    is_syntax = any(re.fullmatch(r"[$%]{2,}\{?|[$%]\{", text) for text in searched)
    return is_syntax and any("templatestring" in file.text for file in module.files)


def _varies(ref: Ref, call: Applied, excerpt: Excerpt) -> bool:
    if ref.binder() or ref.root == "each":
        return bool(inputs_of(call.formula))
    if ref.root == "count":
        return bool(inputs_of(*(other for other in call.formula.reads if other.role == "instances")))
    return ref.root != "path" and bool(inputs_of(excerpt.value(ref.address)))


def _never_wraps(element: Node, module: ModuleCopy) -> bool:
    """Whether the index is 0, or counts no further than the list is long. An empty list makes the call fail."""
    collection, index = unwrap(element.children[0]), unwrap(element.children[-1])
    if index.text != "count.index":
        return literal(index) == [0]
    count = module.argument(top_block(index).address, "count")
    size = None
    if isinstance(collection, Ref) and collection.is_whole_or_splat:
        size = module.argument(collection.address, "count")
    sizes = [node for node in _branches(size, module) if literal(node) != [0]]

    def is_within_list(number: Node) -> bool:
        if isinstance(number, Call) and number.name == "length" and number.children:
            if _list_of(number.children[0]) == _list_of(collection):
                return True
        return literal(number) in ([0], [1]) or (bool(sizes) and all(spelling(n) == spelling(number) for n in sizes))

    if count and size and spelling(count) == spelling(size):
        return True
    return all(map(is_within_list, _branches(count, module)))


def _list_of(node: Node) -> Hashable:
    """The same for two expressions that surely have the same length."""
    node = unwrap(node)
    if isinstance(node, Call) and node.name in ("keys", "values") and node.children:
        return _list_of(node.children[0])
    return node.address if isinstance(node, Ref) and node.is_whole_or_splat else spelling(node)


def _branches(node: Node | None, module: ModuleCopy) -> Iterator[Node]:
    """The expressions whose value a count may have, seen through locals and conditions."""
    node = node and unwrap(node)
    if isinstance(node, Conditional):
        yield from (found for branch in node.children[1:] for found in _branches(branch, module))
    elif isinstance(node, Ref) and node.root == "local" and not node.rest:
        yield from _branches(module.argument(node.address, "value"), module)
    elif node:
        yield node
