"""A data source's depends_on would name the new local, and so every resource that the local refers to."""

from collections.abc import Iterator

from codemod.analysis.dependencies.graph import (
    needed_entries,
)
from codemod.archived import TEMPLATE_FILE
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.transforms.shared.plans.replacements import Consequences, name_of


def find(rewrite: Rewrite) -> Iterator[Objection]:
    module, target, changes = rewrite.context.module, rewrite.context.target, Consequences(rewrite.context)
    for block, source in needed_entries(module, target.references, target.inputs).items():
        is_text = block.labels[0] == TEMPLATE_FILE
        candidates = changes.unless_migrated(module, block) if is_text else changes.deferred(module, block)
        reason = f"whenever a resource that {source.text} depends on changes: {name_of(block)} is deferred"
        yield from changes.objections(candidates, reason)


CHECK = Check("T403.depends-on-local", find, (TEMPLATE_FILE,))
