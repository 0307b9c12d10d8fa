"""cloudinit 2.3.0 and 2.3.1 reject a part with no content."""

from collections.abc import Iterator

from codemod.analysis.expressions.values import patterns
from codemod.analysis.providers import constraints_nearby
from codemod.archived import TEMPLATE_CLOUDINIT
from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.transforms.cloudinit import parts_of


def find(rewrite: Rewrite) -> Iterator[Objection]:
    context = rewrite.context
    limits = (limit for _, limit in constraints_nearby(context.module, "cloudinit"))
    if all(limit.allows_between((0, 0, 0), (2, 3, 0)) or limit.allows_between((2, 3, 2)) for limit in limits):
        return
    reason = "the required cloudinit 2.3.0 or 2.3.1 rejects that"
    parts = (part for block in (context.target.block, *context.target.overrides) for part in parts_of(block))
    for content in filter(None, (part.get("content") for part in parts)):
        if "" in patterns(content, context.module):
            yield Objection(f"the part at {context.place(content)} can be empty: {reason}")
    yield Objection(f"no part is ever empty: {reason}", can_assume=True)


CHECK = Check("T202.cloudinit-version", find, (TEMPLATE_CLOUDINIT,))
