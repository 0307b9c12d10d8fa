"""Validation would render a template that the provider never rendered, and fail."""

from collections.abc import Iterator

from codemod.archived import TEMPLATE_FILE
from codemod.engine.fix import Refusal
from codemod.engine.kinds import Check, Objection, Rewrite


def find(rewrite: Rewrite) -> Iterator[Objection]:
    context, target = rewrite.context, rewrite.context.target
    if not context.module.may_have_no_instances and not context.module.mentions("terraform.workspace"):
        return
    from codemod.analysis.expressions.validation import MOST_INSTANCES, in_each_workspace
    from codemod.hcl.evaluation.values import Hidden

    required = rewrite.fix.required_vars
    for validation in in_each_workspace(context.module):
        instances = validation.instances(target.address)
        arguments = filter(None, map(target.get, ("template", "vars")))
        # Validation already evaluated these, with count.index and each unknown.
        old_failures = {failed for node in arguments for failed in validation.attempt(node, {})[1]}
        for scope in [] if isinstance(instances, Hidden) else instances[:MOST_INSTANCES]:
            failures = set(validation.render(target.address, scope)[1]) - old_failures
            if not context.module.may_have_no_instances and not validation.workspace.is_read:
                continue  # it fails in every plan
            given = validation.value(target.get("vars"), scope) or {}
            if isinstance(given, dict) and (lacking := [name for name in sorted(required) if name not in given]):
                raise Refusal("T304.missing-var", f"the template uses {lacking[0]}, which is not among its vars")
            if failures:
                yield Objection("validation would render the template even where it is not in use, and rendering fails")
        if not context.module.may_have_no_instances:
            return  # the default workspace is often validated and never planned, unlike the others


CHECK = Check("T105.unused-template", find, (TEMPLATE_FILE,))
