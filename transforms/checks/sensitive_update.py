"""The first plan updates a resource whose argument becomes sensitive, which may replace others."""

from collections.abc import Iterator

from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.transforms.shared.plans.replacements import Consequences, may_be_watched, name_of


def find(rewrite: Rewrite) -> Iterator[Objection]:
    if result := rewrite.fix.sensitive_result:
        for sink in filter(may_be_watched, result.sinks):
            changes = Consequences(rewrite.context)
            reason = f"once: the first plan updates {name_of(sink.block)} because an argument becomes sensitive"
            yield from changes.objections(changes.updated(sink.module, sink.block), reason)


CHECK = Check("T403.sensitive-update", find)
