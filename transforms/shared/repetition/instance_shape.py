"""Whether code that takes whole instances of a block could tell that they lack the attributes nobody reads."""

from __future__ import annotations

from codemod.analysis.dependencies.flow import Flow
from codemod.analysis.expressions.functions import UNIFIES_TYPES
from codemod.analysis.expressions.values import is_null
from codemod.engine.target import Target
from codemod.hcl.nodes import Attribute, Call, Conditional, Loop, Node, Object, Ref, Tuple
from codemod.hcl.template import unwrap


def may_see(target: Target, whole: list[Ref], name: str) -> bool:
    """Whether an attribute's value, its name or its type can matter through these references to instances."""
    if not target.is_multiple:
        return True
    flow = Flow(secret=False)
    if flow.may_read(target.module, whole, name):
        return True
    return any(
        (path == (name,) and _is_iterated(node)) or _meets_another_type(node, target) for _, node, path in flow.reached
    )


def _is_iterated(node: Node) -> bool:
    parent = node.parent
    if isinstance(parent, Attribute):
        return parent.name == "for_each"
    return isinstance(parent, Loop) and node is parent.collection


def _meets_another_type(node: Node, target: Target) -> bool:
    """Whether Terraform must unify an instance's type with another.

    Terraform needs one type for both results of a conditional, and for all elements of a list or map.
    """
    parent = node.parent
    if isinstance(parent, Conditional):
        operands = parent.children[1:]
    elif isinstance(parent, Call) and parent.name in UNIFIES_TYPES:
        operands = parent.children
    else:
        return False
    return not all(_holds_no_other_type(operand, target) for operand in operands)


def _holds_no_other_type(node: Node, target: Target) -> bool:
    node = unwrap(node)
    if isinstance(node, Tuple):
        return all(_holds_no_other_type(element, target) for element in node.children)
    if isinstance(node, Object):
        return not node.items
    return is_null(node) or (isinstance(node, Ref) and node.address == target.address)
