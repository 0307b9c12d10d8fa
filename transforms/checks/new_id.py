"""The id of a template_dir changes, which may replace the resources that store it."""

from collections.abc import Iterator

from codemod.analysis.dependencies.flow import Flow
from codemod.archived import TEMPLATE_DIR
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.transforms.shared.plans.replacements import Consequences


def find(rewrite: Rewrite) -> Iterator[Objection]:
    return objections(rewrite, Consequences(rewrite.context))


def objections(rewrite: Rewrite, changes: Consequences) -> Iterator[Objection]:
    context = rewrite.context
    if context.target.kind == TEMPLATE_DIR and "id" in rewrite.fix.read_attributes:
        sinks = Flow(secret=False).from_attribute(context.module, context.target.address, "id")
        yield from changes.objections(
            changes.unknown(sinks), "once: it stores the id of this block, which gets a new value"
        )


CHECK = Check("T403.new-id", find, (TEMPLATE_DIR,))
