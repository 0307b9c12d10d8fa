from collections.abc import Iterator

from codemod.analysis.dependencies.graph import (
    dependency_list,
    may_wait_for_a_resource,
)
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.transforms.codes import T403
from codemod.transforms.shared.plans.replacements import Consequences, name_of

CAUSE = T403.also(
    "A cloud-init resource becomes a data source",
    "Its depends_on, or that of its module call, only gave the resource its order. It defers a data source whenever "
    "something that it lists changes.",
    'module "node" {\n  source     = "./node" # has a template_cloudinit_config resource\n'
    "  depends_on = [aws_vpc.main]\n}",
    "Move the depends_on to the resources that need the order.",
)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    module, block, changes = rewrite.context.module, rewrite.context.target.block, Consequences(rewrite.context)
    if (kept := rewrite.fix.kept_depends_on) is not None:
        entries = [(module, ref) for ref in kept]
        for call in module.calls_above:
            entries += [(call.caller, ref) for ref in dependency_list(call.block.get("depends_on"))]
        if awaited := next((ref for scope, ref in entries if may_wait_for_a_resource(scope, ref)), None):
            reason = f"whenever {awaited.text} changes: as a data source, {name_of(block)} is deferred"
            yield from changes.objections(changes.deferred(module, block), reason)


CHECK = Check(CAUSE, find)
