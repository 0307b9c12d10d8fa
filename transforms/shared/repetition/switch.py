"""A count of 1 or 0 becomes `condition ? text : ""`, if no consumer can tell that from a list."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from codemod.analysis.expressions.secrets import Sensitivity, sensitivity_of
from codemod.analysis.expressions.types import type_matters, type_of
from codemod.analysis.expressions.values import is_null
from codemod.archived import TEMPLATE_DIR, TEMPLATE_FILE
from codemod.engine.context import Context
from codemod.engine.edits import Code, plain_text
from codemod.engine.target import Target
from codemod.hcl.nodes import Call, Conditional, Node, Operation, Ref, top_block
from codemod.hcl.spelling import spelling
from codemod.hcl.template import Template, constant, unwrap
from codemod.transforms.shared.copier import Copier
from codemod.transforms.shared.plans import zero_count
from codemod.transforms.shared.references import BlockReference, Consumers
from codemod.transforms.shared.repetition.one_text import call_on, text_or_empty
from codemod.transforms.shared.variables import is_impure

Facts = set[tuple[str, bool]]  # conditions by their spelling, each with the value that it has


class Switch(NamedTuple):
    condition: Node
    is_on_if: bool

    def choose(self, on: Code, off: str) -> Code:
        text = plain_text(on)
        if "<<" in text and not text.endswith((")", '"', "}")):  # nothing may follow a heredoc on its last line
            on = ["(\n", *on, "\n)"]
        elif " ? " in text and not text.startswith(("templatefile(", "templatestring(", "tostring(", '"', "{")):
            on = ["(", *on, ")"]
        results = [*on, f" : {off}"] if self.is_on_if else [f"{off} : ", *on]
        return [*Copier().condition(self.condition), " ? ", *results]


def as_switch(context: Context, consumers: Consumers) -> Switch | None:
    """The block's count as a conditional, where that is exact.

    Also tells `consumers` which expressions become the plain local.
    """
    target, count = context.target, context.target.get("count")
    switch = count and _switch_in(unwrap(count))
    if not count or not switch or len(context.group.targets) > 1 or is_impure(count):
        return None
    if consumers.needs_objects or consumers.by_count_index or consumers.attributes != ["rendered"]:
        return None
    found = {r.ref: _text_expression(target, switch, r) for r in consumers.readings if not r.is_dependency}
    expressions = {ref: expression for ref, expression in found.items() if expression}
    # A conditional is sensitive if either result is, so a secret would make the empty text sensitive too.
    inputs = (count, target.get("template"), target.get("vars"))
    if len(expressions) < len(found) or any(
        sensitivity_of(node, target.module) is not Sensitivity.PLAIN for node in inputs
    ):
        return None
    consumers.single_texts = expressions
    return switch


def _switch_in(count: Node) -> Switch | None:
    results = [unwrap(result).text for result in count.children[1:]] if isinstance(count, Conditional) else []
    return Switch(count.children[0], results[0] == "1") if sorted(results) == ["0", "1"] else None


def _text_expression(target: Target, switch: Switch, reading: BlockReference) -> Node | None:
    """What can give way to the plain local."""
    ref, key = reading.ref, reading.instance_key
    if ref.source.path.endswith(".json") or ref.steps[-1] not in (reading.attribute, key):
        return None
    expression: Node = ref
    if key:
        index = spelling(unwrap(key.key)) if key.key else key.name
    elif not reading.is_splat:
        return None
    elif element := call_on(ref, "element", 2):
        expression, index = element, spelling(element.children[1])
    else:
        return text_or_empty(ref)
    if index == "0" and (tried := call_on(expression, "try", 2)) and constant(tried.children[1]) == "":
        return tried
    wanted, consumer = _facts(switch.condition, switch.is_on_if), top_block(ref)
    own = target.module.argument(consumer.address, "count") if len(consumer.address) > 1 else None
    is_counted = own is not None and own not in ref.ancestors() and wanted <= _facts_of_instances(own)
    if index == "0" and wanted <= set(_guards(target, ref)):
        return expression
    # Another template block gives count.index a new name.
    is_kept = consumer.labels[:1] not in ((TEMPLATE_FILE,), (TEMPLATE_DIR,))
    is_first = index == "0" or (index == "count.index" and is_kept and own is not None and _switch_in(unwrap(own)))
    # Validation covers a consumer with `count = 0`, whose provider may reject the empty text.
    return expression if is_counted and is_first and zero_count.is_unknown_in_validation(target) else None


def _facts(condition: Node, value: bool) -> Facts:
    """What follows from a condition having this value."""
    node = unwrap(condition)
    if isinstance(node, Operation) and node.operator == "!":
        return _facts(node.children[0], not value)
    if isinstance(node, Operation) and node.operator == ("&&" if value else "||"):
        return {fact for operand in node.children for fact in _facts(operand, value)}
    return {(spelling(node), value)}


def _facts_of_instances(count: Node) -> Facts:
    """What holds while a block with this count has an instance."""
    node = unwrap(count)
    if not isinstance(node, Conditional):
        return set()
    condition, first, second = map(unwrap, node.children)
    if second.text == "0":
        return _facts(condition, True) | _facts_of_instances(first)
    return _facts(condition, False) | _facts_of_instances(second) if first.text == "0" else set()


def _guards(target: Target, ref: Ref) -> Iterator[tuple[str, bool]]:
    """What holds where the conditionals around a reference choose it.

    A result that is not chosen used to fail, and so gave the conditional neither its type nor its sensitivity.
    """
    child: Node = ref
    for node in ref.ancestors():
        if isinstance(node, Conditional) and child is not node.children[0]:
            condition, first, second = node.children
            other = second if child is first else first
            keeps_type = _is_text(other, target) or (is_null(other) and not type_matters(node, None))
            if not keeps_type or sensitivity_of(child, target.module) is not Sensitivity.PLAIN:
                return
            yield from _facts(condition, child is first)
        child = node


def _is_text(node: Node, target: Target) -> bool:
    """Whether an expression is a string and not null, which would take its type from the other result."""
    node = unwrap(node)
    return isinstance(node, Call | Ref | Template) and type_of(node, target.module) == "string"
