from collections.abc import Iterator

from codemod.analysis.dependencies.flow import Flow
from codemod.archived import TEMPLATE_DIR
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.transforms.codes import T403
from codemod.transforms.shared.plans.replacements import Consequences

CAUSE = T403.also(
    "The id of a template_dir changes",
    "The old id cannot be reproduced: it depends on file times. A resource that keeps it may be replaced.",
    "triggers = {\n  assets = template_dir.assets.id\n}",
    "Add ignore_changes for that argument during the first apply.",
)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    return objections(rewrite, Consequences(rewrite.context))


def objections(rewrite: Rewrite, changes: Consequences) -> Iterator[Objection]:
    context = rewrite.context
    if context.target.kind == TEMPLATE_DIR and "id" in rewrite.fix.read_attributes:
        sinks = Flow(secret=False).from_attribute(context.module, context.target.address, "id")
        yield from changes.objections(changes.unknown(sinks), "once: it holds the id, which gets a new value")


CHECK = Check(CAUSE, find, (TEMPLATE_DIR,))
