from collections.abc import Iterator

from codemod.analysis.dependencies.graph import (
    needed_entries,
)
from codemod.archived import TEMPLATE_FILE
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.transforms.codes import T403
from codemod.transforms.shared.plans.replacements import Consequences, name_of

CAUSE = T403.also(
    "A depends_on would name the new local",
    "A data source lists the block in depends_on without reading it. The block stood for itself there. A local "
    "stands for every resource behind it, so each change to one defers the data source, in later plans too.",
    'data "aws_ami" "base" {\n  depends_on = [data.template_file.boot]\n}',
    "Delete the entry, or list the resource that the data source needs.",
)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    module, target, changes = rewrite.context.module, rewrite.context.target, Consequences(rewrite.context)
    for block, source in needed_entries(module, target.references, target.inputs).items():
        is_text = block.labels[0] == TEMPLATE_FILE
        victims = changes.unless_migrated(module, block) if is_text else changes.deferred(module, block)
        reason = f"whenever what is behind {source.text} changes: {name_of(block)} is deferred"
        yield from changes.objections(victims, reason)


CHECK = Check(CAUSE, find, (TEMPLATE_FILE,))
