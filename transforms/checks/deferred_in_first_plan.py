"""The first plan defers the data sources that wait for a template resource."""

from collections.abc import Iterator
from itertools import filterfalse

from codemod.analysis.dependencies.graph import (
    is_listed,
    waiting_for,
)
from codemod.analysis.dependencies.unknowns import deferred_by_naming
from codemod.archived import TEMPLATE_DIR
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.transforms.shared.plans.replacements import Consequences, name_of


def find(rewrite: Rewrite) -> Iterator[Objection]:
    return objections(rewrite, Consequences(rewrite.context))


def objections(rewrite: Rewrite, changes: Consequences) -> Iterator[Objection]:
    module, target = rewrite.context.module, rewrite.context.target
    if target.block.type != "resource":
        return
    waiting = list(waiting_for(module, target.block))
    if target.kind == TEMPLATE_DIR:
        naming = deferred_by_naming(module, filterfalse(is_listed, target.references))
        waiting, why = [(module, block) for block in naming] + waiting, "for the new files"
    else:  # in its own module, nothing refers to the resource any more
        waiting, why = [found for found in waiting if found[0] is not module], "until this resource is out of state"
    for scope, block in dict.fromkeys(waiting):
        yield from changes.objections(
            changes.deferred(scope, block), f"once: the first plan defers {name_of(block)} {why}"
        )


CHECK = Check("T403.deferred-read", find)
