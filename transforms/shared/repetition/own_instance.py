"""Lets a consumer with a count pick a block's first instance with count.index, which validation does not know."""

from __future__ import annotations

import re

from codemod.analysis.expressions.values import is_call, origins
from codemod.archived import TEMPLATE_DIR, TEMPLATE_FILE
from codemod.engine.target import Target
from codemod.hcl.nodes import Attribute, Block, Call, Loop, Node, Ref, owner, top_block
from codemod.hcl.template import constant, unwrap
from codemod.transforms.shared.references import BlockReference, FirstInstance, has_same_count

_COMMENT = re.compile(r"#|/[/*]")


def first_instance_expression(target: Target, reading: BlockReference) -> FirstInstance | None:
    """The expression around a reading that gives the block's first instance, if count.index can pick that too."""
    ref, selector, attribute = reading
    consumer, count = top_block(ref), target.get("count")
    own = target.module.argument(consumer.address, "count")
    if not (count and own and selector) or not _may_use_count_index(target, consumer, owner(ref)):
        return None
    if any(isinstance(node, Loop) and node.binds("count", ref) for node in ref.ancestors()):
        return None
    is_same = own.text.split() == count.text.split() or has_same_count(target, consumer.address)
    is_single_consumer = _is_zero_or_one(count if is_same else own, target)
    if not is_single_consumer and not _is_zero_or_one(count, target):
        return None
    if index := reading.instance_key:
        is_first = (index.key.text if index.key else index.name) == "0"
        return FirstInstance(ref, wraps=not is_single_consumer) if is_first else None
    call = ref.parent
    if not isinstance(call, Call) or call.expands or ref.steps[-1] is not attribute or _COMMENT.search(call.text):
        return None
    is_first = call.name == "element" and call.children[-1].text == "0"
    is_joined = call.name == "join" and len(call.children) == 2 and constant(call.children[0]) is not None
    is_only = is_same and (is_joined or is_call(call, "one"))  # these also work with `count = 0`
    return FirstInstance(call, wraps=not is_single_consumer) if is_first or is_only else None


def _may_use_count_index(target: Target, consumer: Block, attribute: Attribute) -> bool:
    """Whether an attribute can be rewritten to use count.index.

    A template block loses its count.index, and a linked or JSON file is not this module's to reshape.
    """
    is_own = len(target.module.workspace.modules_holding(consumer.source)) == 1 and not consumer.source.path.endswith(
        ".json"
    )
    is_kept = consumer.labels[0] not in (TEMPLATE_FILE, TEMPLATE_DIR)
    return is_own and is_kept and attribute.name not in ("count", "depends_on")


def _is_zero_or_one(count: Node, target: Target) -> bool:
    """A local that is a bare 1 may become 2, but one that chooses between 0 and 1 is a switch."""
    found = origins(count, target.module)
    numbers = {origin.node.text for origin in found}
    return numbers <= {"0", "1"} and (len(numbers) == 2 or not isinstance(unwrap(count), Ref))
