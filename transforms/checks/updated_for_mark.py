from collections.abc import Iterator

from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.transforms.codes import T403
from codemod.transforms.shared.plans.replacements import Consequences, may_be_watched, name_of

CAUSE = T403.also(
    "An argument becomes sensitive",
    "The first plan updates each resource whose argument becomes sensitive, or may. That sets off "
    "replace_triggered_by, and defers the data sources that wait for the resource.",
    "replace_triggered_by = [terraform_data.boot] # whose input is a template with a secret var",
    "Comment out replace_triggered_by for that apply, or apply the updated resource first with -target.",
)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    if marks := rewrite.fix.sensitive_result:
        for sink in filter(may_be_watched, marks.sinks):
            changes = Consequences(rewrite.context)
            reason = f"once: the first plan updates {name_of(sink.block)} to mark it sensitive"
            yield from changes.objections(changes.updated(sink.module, sink.block), reason)


CHECK = Check(CAUSE, find)
