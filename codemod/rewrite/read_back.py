"""`.vars` and `.template` as other code read them: the provider dropped null vars, and gave null for what was empty."""

from __future__ import annotations

import os

from codemod.edits import Code
from codemod.hcl.nodes import Call, Literal, Operation, Ref
from codemod.hcl.template import Template
from codemod.rewrite.copier import Copier, call
from codemod.rewrite.draft import Draft
from codemod.rewrite.references import Readers
from codemod.rewrite.variables import Variables
from codemod.terraform.flow import Flow
from codemod.terraform.paths import places
from codemod.terraform.types import type_of
from codemod.terraform.values import ANY, Origin, is_call, is_null, origins, patterns


def vars_attribute(variables: Variables, readers: Readers) -> Code:
    node, is_resource = variables.node, variables.draft.target.block.type == "resource"
    values = [value for value in variables.values.values() if not is_null(value)]
    if node is None or (variables.is_literal and not values):
        _check_type_is_not_kept(variables.draft)
        return ["tomap({})" if node and is_resource and not variables.values else "null"]
    strings = variables.shared or variables.strings()
    code = variables.shared or call("tomap", strings)
    if not _is_seen_whole(readers):
        return code
    is_set = [
        name in variables.required or all(map(_is_never_null, origins(value, variables.module)))
        for name, value in variables.values.items()
        if value in values
    ]
    if variables.is_literal and not all(is_set):
        code = call("tomap", ["{\nfor name, value in ", *strings, " : name => value\nif value != null\n}"])
    if variables.required or (variables.is_literal and any(is_set)):
        return code
    _check_type_is_not_kept(variables.draft)
    stays: Code = []
    if is_resource and not variables.is_literal:  # a resource kept an empty map that it was given
        stays = [" || ", *call("jsonencode", variables.copier.argument(node)), ' == "{}"']
    return ["concat([\nfor given in [", *code, "] : given\nif length(given) > 0", *stays, "\n], [null])[0]"]


def _check_type_is_not_kept(draft: Draft) -> None:
    """An empty or null map of strings cannot be spelled, and triggers_replace also compares types."""
    for sink in Flow(secret=False).from_attribute(draft.module, draft.target.address, "vars"):
        if sink.attribute.name == "triggers_replace":
            holder = f"{'.'.join(sink.block.address)} at {draft.place(sink.block)}"
            draft.assume("T403", f"{holder} may be replaced once: it holds empty vars, which get another type")


def _is_seen_whole(readers: Readers) -> bool:
    """Whether some reader does more than pick one var."""
    return readers.needs_objects or any(
        attribute and attribute.name == "vars" and ref.steps[-1] is attribute for ref, _, attribute in readers.readings
    )


def _is_never_null(origin: Origin) -> bool:
    node, module, keys = origin
    if keys or is_null(node):
        return False
    if isinstance(node, Ref):
        return node.binder() is None and (node.root in ("count", "path", "terraform") or node.names == ("each", "key"))
    if isinstance(node, Call):
        return not node.name.startswith("to") and type_of(node, module) is not None
    return isinstance(node, Literal | Operation | Template)


def template_attribute(draft: Draft, copier: Copier) -> Code:
    template, module = draft.target.get("template"), draft.module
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
