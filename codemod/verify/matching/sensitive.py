"""Whether a value is surely sensitive. The provider's result never was; a function's is if an argument is."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from codemod.hcl.nodes import Address, Call, For, Node, Object, Ref, Tuple
from codemod.hcl.template import constant, unwrap
from codemod.verify.matching.declared_types import type_of_block
from codemod.verify.modules import ModuleCopy, is_set

_NEVER_SENSITIVE = ("nonsensitive", "issensitive", "can", "keys", "length")
_TAKE_ALL_PARTS = ("templatefile", "templatestring", "jsonencode", "yamlencode", "join", "format")
_TAKE_SOME_PARTS = ("lookup", "element", "slice", "try", "coalesce")


class CalledModule(NamedTuple):
    """A module, as one call runs it."""

    module: ModuleCopy
    caller: CalledModule | None = None
    call: Address = ()


@lru_cache(4096)
def is_sensitive(called: CalledModule, node: Node | None, names: Address = (), *, or_a_part: bool = True) -> bool:
    """Whether the part of a value that the names lead to is sensitive."""
    node = node and unwrap(node)
    if isinstance(node, Ref):
        return node.binder() is None and _is_sensitive_reference(called, node, names, or_a_part=or_a_part)
    if isinstance(node, Object) and names:
        return any(
            is_sensitive(called, i.value, names[1:], or_a_part=or_a_part) for i in node.items if i.name == names[0]
        )
    if node is None or names or (isinstance(node, Object | Tuple) and not or_a_part):
        return False
    if isinstance(node, For):
        return is_sensitive(called, node.collection, or_a_part=False) or is_sensitive(
            called, node.value, or_a_part=or_a_part
        )
    if isinstance(node, Call):
        if node.name == "sensitive" or node.name in _NEVER_SENSITIVE:
            return node.name == "sensitive"
        or_a_part = node.name in _TAKE_ALL_PARTS or (or_a_part and node.name not in _TAKE_SOME_PARTS)
    return any(
        is_sensitive(called, child, or_a_part=or_a_part and not hasattr(node, "steps")) for child in node.children
    )


def _is_sensitive_reference(called: CalledModule, ref: Ref, names: Address, *, or_a_part: bool) -> bool:
    module, address = called.module, ref.address
    steps = [step.name if step.kind == "attribute" else constant(step.key) for step in ref.rest]
    names, or_a_part = (*filter(None, steps), *names), or_a_part and all(steps)
    if ref.root == "local":
        return is_sensitive(called, module.argument(address, "value"), names, or_a_part=or_a_part)
    if ref.root == "var":
        passed = called.caller and called.caller.module.argument(called.call, address[-1])
        is_passed = bool(called.caller and is_sensitive(called.caller, passed, names, or_a_part=or_a_part))
        return is_passed or is_set(module.argument(address, "sensitive"))
    if child := module.children.get(address):
        outputs = [("output", names[0])] if names else [one for one in child.definitions if one[0] == "output"]
        return any(
            is_set(child.argument(output, "sensitive"))
            or is_sensitive(
                CalledModule(child, called, address), child.argument(output, "value"), names[1:], or_a_part=or_a_part
            )
            for output in outputs
        )
    return bool(names) and type_of_block(address).at(names[0]).is_sensitive
