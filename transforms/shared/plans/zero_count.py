"""Keeps blocks with `count = 0` valid. Validation covers them too, and knows a local where it did not know a block.

Most blocks are settled here, without working out what validation knows.
"""

from __future__ import annotations

import re

from codemod.analysis.expressions.values import is_call
from codemod.analysis.module import Module
from codemod.analysis.remember import remembered
from codemod.engine.context import Context
from codemod.engine.fix import Fix
from codemod.engine.target import Target
from codemod.hcl.nodes import Attribute, Block, Conditional, Node, Operation, Ref, owner, top_block
from codemod.hcl.template import unwrap
from codemod.project.files import TEST_SUFFIXES
from codemod.transforms.shared.references import Consumers

# Only code that takes a value apart can fail on a block that has instances.
_TAKES_APART = re.compile(r"[])\w]\[(?!\*|count\.|each\.)|\.\d|\.vars\b|decode|split|lookup|file\(|to(?:number|bool)")


def keep_consumers_valid(context: Context, fix: Fix, consumers: Consumers) -> None:
    """Makes each consumer that would fail pick its instance with count.index, and records what still fails."""
    target = context.target
    if not (attributes := _attributes_at_risk(target)):
        return
    from codemod.transforms.shared.plans.validation_failures import failures_of_consumers
    from codemod.transforms.shared.repetition.own_instance import first_instance_expression

    failures = failures_of_consumers(target, attributes)
    failing = {failure.attribute for failure in failures}
    for reading in consumers.readings if failures else ():
        if owner(reading.ref) in failing and (found := first_instance_expression(target, reading)):
            consumers.by_count_index[reading.ref] = found
    if consumers.by_count_index:
        failures = failures_of_consumers(
            target, attributes, [found.expression for found in consumers.by_count_index.values()]
        )
    fix.validation_failures += failures


def needs_unknown_index(context: Context) -> bool:
    """Whether a block's arguments would fail validation with 0 written in place of count.index."""
    if not any(ref.address == ("count", "index") for ref in context.target.inputs):
        return False
    from codemod.transforms.shared.plans.validation_failures import fails_at_index_zero

    return fails_at_index_zero(context.target)


def is_unknown_in_validation(target: Target) -> bool:
    """Whether validation cannot tell how many instances a block with a count has."""
    count = target.get("count")
    if count and _is_plainly_unknown(count):
        return True
    from codemod.transforms.shared.plans.validation_failures import may_know_instances

    return not may_know_instances(target)


def _attributes_at_risk(target: Target) -> list[Attribute]:
    """The attributes that refer to the block, also through locals and iterators. Validation knows no other value."""
    module, switch = target.module, target.get("count") or target.get("for_each")
    if switch and _is_plainly_unknown(switch):
        return []
    found = list(dict.fromkeys(map(owner, target.references)))
    seen = set(found)
    for attribute in found:
        further = _attributes_that_use(attribute, module)
        found += [other for other in further if other not in seen]
        seen.update(further)
    found = [a for a in found if a.name != "depends_on" and not a.source.path.endswith(TEST_SUFFIXES)]
    may_be_off = switch is not None and not (switch.text.isdecimal() and switch.text.strip("0"))
    is_inspected = (top_block(item).type == "module" or _TAKES_APART.search(item.text) for item in found)
    return found if may_be_off or any(is_inspected) else []


@remembered
def _attributes_that_use(attribute: Attribute, module: Module) -> list[Attribute]:
    return list(dict.fromkeys(map(owner, _references_to(attribute, module))))


def _references_to(attribute: Attribute, module: Module) -> list[Ref]:
    holder = attribute.parent
    if top_block(attribute).type == "locals":
        return module.references(("local", attribute.name))
    if attribute.name == "for_each" and isinstance(holder, Block) and holder.type == "dynamic":
        return [node for node in holder.walk() if isinstance(node, Ref) and node.binder() is holder]
    return []


def _is_plainly_unknown(node: Node) -> bool:
    """Whether validation plainly cannot know an expression, such as `var.enabled ? 1 : 0`."""
    node = unwrap(node)
    if isinstance(node, Conditional):
        return _is_plainly_unknown(node.children[0]) and node.children[1].text != node.children[2].text
    if isinstance(node, Operation) or is_call(node, "length", "toset"):
        needs_both = isinstance(node, Operation) and node.operator in ("&&", "||")
        return (all if needs_both else any)(map(_is_plainly_unknown, node.children))
    return isinstance(node, Ref) and node.root in ("var", "module")
