"""A cloud-init resource becomes a data source, which its depends_on would defer."""

from collections.abc import Iterator

from codemod.analysis.dependencies.graph import (
    dependency_list,
    may_wait_for_a_resource,
)
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.transforms.shared.plans.replacements import Consequences, name_of


def find(rewrite: Rewrite) -> Iterator[Objection]:
    module, block, changes = rewrite.context.module, rewrite.context.target.block, Consequences(rewrite.context)
    if (kept := rewrite.fix.kept_depends_on) is not None:
        entries = [(module, ref) for ref in kept]
        for call in module.calls_above:
            entries += [(call.caller, ref) for ref in dependency_list(call.block.get("depends_on"))]
        if awaited := next((ref for scope, ref in entries if may_wait_for_a_resource(scope, ref)), None):
            reason = f"whenever {awaited.text} changes: as a data source, {name_of(block)} is deferred"
            yield from changes.objections(changes.deferred(module, block), reason)


CHECK = Check("T403.cloudinit-depends-on", find)
