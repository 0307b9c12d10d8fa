"""Vars that are known only after apply. The plan still knew all keys of `.vars`, and the other values."""

from __future__ import annotations

from codemod.analysis.dependencies.flow import Flow
from codemod.analysis.dependencies.graph import waits_for_a_resource
from codemod.analysis.expressions.values import origins
from codemod.analysis.module import Module
from codemod.engine.context import Context
from codemod.engine.fix import Fix
from codemod.hcl.nodes import Call, Node, Object
from codemod.transforms.shared.references import Consumers
from codemod.transforms.shared.variables import Variables


def known_after_apply(variables: Variables) -> list[tuple[str | None, Node]]:
    """The name and value of each var that may be unknown in a plan."""
    module = variables.module
    if variables.is_literal:
        return [(name, value) for name, value in variables.values.items() if _may_be_unknown(value, module)]
    return _unknown_entries(variables.node, module) if variables.node else []


def _may_be_unknown(node: Node, module: Module) -> bool:
    return any(waits_for_a_resource(module, ref) for ref in node.references)


def _unknown_entries(given: Node, module: Module) -> list[tuple[str | None, Node]]:
    found: list[tuple[str | None, Node]] = []
    for node, scope, keys in origins(given, module, inputs=True):
        if isinstance(node, Object) and not keys:
            found += [(item.name, item.value) for item in node.items if _may_be_unknown(item.value, scope)]
        elif isinstance(node, Call) and node.name == "merge" and not keys:
            found += [entry for part in node.children for entry in _unknown_entries(part, scope)]
        elif not node.text.startswith("var.") and _may_be_unknown(node, scope):
            found.append((None, node))
    return found


def is_needed_in_the_plan(context: Context, consumers: Consumers) -> bool:
    """Whether a consumer depends on the keys of `.vars`, or on one var, being known while another var is not."""
    if any(reading.picks_a_var for reading in consumers.readings):
        return True
    flow = Flow(secret=False)
    sinks = list(flow.from_attribute(context.module, context.target.address, "vars"))
    is_counted = any(sink.attribute.name in ("count", "for_each") for sink in sinks)
    return is_counted or any(call.name in ("keys", "length") for call, _ in flow.calls)


def check_never_null(context: Context, fix: Fix, values: list[Node]) -> None:
    """Assumes that these vars are never null.

    The provider dropped a null var during apply. A filter that did so would make the whole map unknown.
    """
    for value in values:
        fix.assume("T102.null-var", f"the var at {context.place(value)} is never null: the plan needs the keys of vars")
