"""Leaves a block that cannot be rendered, in a module that may be off: validation renders its locals all the same."""

from __future__ import annotations

from collections.abc import Collection

from codemod.analysis.validation import MOST_INSTANCES, in_each_workspace
from codemod.analysis.validation_functions import OPAQUE, Hidden
from codemod.engine.context import Context
from codemod.engine.fix import Refusal
from codemod.engine.target import Target


def check_rendering(context: Context, required: Collection[str]) -> None:
    """`required` has the vars that the template needs, even if part of its text is unknown."""
    target = context.target
    for validation in in_each_workspace(context.module):
        instances = validation.instances(target.address)
        arguments = filter(None, map(target.get, ("template", "vars")))
        # Validation already evaluated these, with count.index and each unknown.
        old_failures = {failed for node in arguments for failed in validation.attempt(node, {})[1]}
        for scope in [] if isinstance(instances, Hidden) else instances[:MOST_INSTANCES]:
            failures = set(validation.render(target.address, scope)[1]) - old_failures
            if not context.module.may_be_switched_off and not validation.workspace.is_read:
                continue  # it fails in every plan
            given = validation.value(target.get("vars"), scope) or {}
            if isinstance(given, dict) and (lacking := [name for name in sorted(required) if name not in given]):
                raise Refusal("T304", f"the template uses {lacking[0]}, which is not among its vars")
            if failures:
                raise Refusal("T105", "validation would render it even where it is not in use, and that fails")
        if not context.module.may_be_switched_off:
            return  # the default workspace is often validated and never planned, unlike the others


def fails_at_index_zero(target: Target) -> bool:
    arguments = list(filter(None, map(target.get, ("source_dir", "destination_dir", "vars"))))
    for validation in in_each_workspace(target.module):
        if validation.instances(target.address) is OPAQUE:
            return True
        for node in arguments:
            if set(validation.attempt(node, {"count": {"index": 0}})[1]) - set(validation.attempt(node, {})[1]):
                return True
    return False
