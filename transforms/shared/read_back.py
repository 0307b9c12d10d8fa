"""`.vars` and `.template` as other code read them: the provider dropped null vars, and gave null for what was empty."""

from __future__ import annotations

import os

from codemod.analysis.dependencies.flow import Flow
from codemod.analysis.expressions.types import type_of
from codemod.analysis.expressions.values import ANY, Origin, is_call, is_null, origins, patterns
from codemod.analysis.files.paths import places
from codemod.engine.context import Context
from codemod.engine.edits import Code
from codemod.engine.fix import Fix
from codemod.hcl.nodes import Call, Literal, Node, Operation, Ref
from codemod.hcl.template import Template, quote
from codemod.transforms.shared.copier import Copier, call
from codemod.transforms.shared.plans import unknown_vars
from codemod.transforms.shared.references import Consumers
from codemod.transforms.shared.variables import Variables


def vars_attribute(variables: Variables, consumers: Consumers) -> Code:
    node, is_resource = variables.node, variables.context.target.block.type == "resource"
    values = [value for value in variables.values.values() if not is_null(value)]
    if node is None or (variables.is_literal and not values):
        _check_type_is_not_kept(variables.context, variables.fix)
        nothing = "tomap(null)" if consumers.needs_objects else "null"  # an object's type must unify with others'
        return ["tomap({})" if node and is_resource and not variables.values else nothing]
    if not _is_seen_whole(consumers):
        return variables.shared or call("tomap", variables.strings(drops_null=False))
    is_set = [_is_set(variables, name, value) for name, value in variables.values.items() if value in values]
    code = _without_nulls(variables, consumers, may_hold_null=not all(is_set))
    if variables.required or (variables.is_literal and any(is_set)):
        return code
    _check_type_is_not_kept(variables.context, variables.fix)
    stays: Code = []
    if is_resource and not variables.is_literal:  # a resource kept an empty map that it was given
        stays = [" || ", *call("jsonencode", variables.copier.argument(node)), ' == "{}"']
    return ["concat([\nfor given in [", *code, "] : given\nif length(given) > 0", *stays, "\n], [null])[0]"]


def _check_type_is_not_kept(context: Context, fix: Fix) -> None:
    """Records an assumption if triggers_replace stores vars that may be empty.

    An empty or null map of strings cannot be spelled, and triggers_replace also compares types.
    """
    for sink in Flow(secret=False).from_attribute(context.module, context.target.address, "vars"):
        if sink.attribute.name == "triggers_replace":
            holder = f"{'.'.join(sink.block.address)} at {context.place(sink.block)}"
            fix.assume(
                "T403.empty-vars",
                f"a replacement is acceptable. {holder} may be replaced once: its empty vars change type",
            )


def _is_seen_whole(consumers: Consumers) -> bool:
    """Whether some consumer does more than pick one var, which may include asking whether it is there."""
    found = [reading for reading in consumers.readings if reading.attribute and reading.attribute.name == "vars"]
    calls = (node for reading in found for node in reading.ref.ancestors() if isinstance(node, Call))
    is_tried = any(node.name in ("try", "can") for node in calls)
    return consumers.needs_objects or is_tried or not all(reading.picks_a_var for reading in found)


def _is_set(variables: Variables, name: str | None, value: Node) -> bool:
    return name in variables.required or all(map(_is_never_null, origins(value, variables.module)))


def _without_nulls(variables: Variables, consumers: Consumers, *, may_hold_null: bool) -> Code:
    """The vars as a map of strings, without nulls.

    Testing a var that is known only after apply would make all of it unknown.
    """
    strings = variables.shared or variables.strings()
    plain = variables.shared or call("tomap", strings)
    if variables.is_literal and not may_hold_null:
        return plain
    test, late = "value != null", unknown_vars.known_after_apply(variables)
    if late and unknown_vars.is_needed_in_the_plan(variables.context, consumers):
        unknown_vars.check_never_null(
            variables.context, variables.fix, [var for name, var in late if not _is_set(variables, name, var)]
        )
        names = [quote(name) for name in dict.fromkeys(name for name, _ in late) if name is not None]
        strings = variables.shared or variables.strings(drops_null=False)
        others = (value for name, value in variables.values.items() if (name, value) not in late)
        is_all_set = variables.is_literal and all(_is_set(variables, None, value) for value in others)
        if is_all_set or any(name is None for name, _ in late):
            return variables.shared or call("tomap", strings)
        test = f"contains([{', '.join(names)}], name) ? true : {test}"
    elif not variables.is_literal:
        return plain
    return call("tomap", ["{\nfor name, value in ", *strings, f" : name => value\nif {test}\n}}"])


def _is_never_null(origin: Origin) -> bool:
    node, module, keys = origin
    if keys or is_null(node):
        return False
    if isinstance(node, Ref):
        is_id = module.attributes_read(node) == ["id"] and any(
            block.type == "resource" for block in module.definitions(node.address)
        )
        is_builtin = node.root in ("count", "path", "terraform") or node.names == ("each", "key")
        return node.binder() is None and (is_builtin or (is_id and node.steps[-1].name == "id"))
    if isinstance(node, Call):
        return not node.name.startswith("to") and type_of(node, module) is not None
    return isinstance(node, Literal | Operation | Template)


def template_attribute(context: Context, copier: Copier) -> Code:
    template, module = context.target.get("template"), context.module
    if template is None or patterns(template, module) == [""]:
        return ["tostring(null)"]
    is_string = type_of(template, module) == "string"
    code = copier.value(template) if is_string else call("tostring", copier.argument(template))
    if not any(map(_may_be_empty, origins(template, module))):
        return code
    return ["concat([for text in [", *code, '] : text if text != ""], [tostring(null)])[0]']


def _may_be_empty(origin: Origin) -> bool:
    node, module, keys = origin
    if is_call(node, "file") and not keys:
        found = places(node.children[0], module, os.path.isfile)
        return not found.complete or not all(map(os.path.getsize, found.named))
    return bool(keys) or any(not text.strip(ANY) for text in patterns(node, module))
