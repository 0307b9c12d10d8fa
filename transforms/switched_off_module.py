"""Leaves a block that cannot be rendered, in a module that may be off: validation renders its locals all the same."""

from __future__ import annotations

from collections.abc import Collection

from codemod.rewrite.draft import Draft
from codemod.rewrite.target import Refusal
from codemod.terraform.validation import in_each_workspace
from codemod.terraform.validation_functions import Hidden


def check_rendering(draft: Draft, required: Collection[str]) -> None:
    """`required` has the vars that the template needs, even if part of its text is unknown."""
    target = draft.target
    for validation in in_each_workspace(draft.module):
        instances = validation.instances(target.address)
        if isinstance(instances, Hidden) or not instances:
            continue
        arguments = filter(None, map(target.get, ("template", "vars")))
        # Validation already evaluated these, with count.index and each unknown.
        old_failures = {failed for node in arguments for failed in validation.attempt(node, {})[1]}
        for scope in instances:
            given = validation.value(target.get("vars"), scope) or {}
            if isinstance(given, dict) and (lacking := [name for name in sorted(required) if name not in given]):
                raise Refusal("T304", f"the template uses {lacking[0]}, which is not among its vars")
            if set(validation.render(target.address, scope)[1]) - old_failures:
                raise Refusal("T105", "it cannot be rendered, and validation would try even while the module is off")
