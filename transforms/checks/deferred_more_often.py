from collections.abc import Iterator

from codemod.engine.kinds import Check, Objection, Rewrite
from codemod.transforms.codes import T403
from codemod.transforms.shared.plans.replacements import Consequences, name_of

CAUSE = T403.also(
    "A reader would be deferred more often",
    "A data source uses the text only under a condition or count, and waited only then. The depends_on that it "
    "gains cannot be switched off.",
    'url = var.probe ? data.template_file.url.rendered : "https://example.com"',
    "Put the condition in the count of the data source.",
)


def find(rewrite: Rewrite) -> Iterator[Objection]:
    for reader, awaited in rewrite.fix.conditional_readers:
        changes = Consequences(rewrite.context)
        why = f"whenever {'.'.join(awaited)} changes: {name_of(reader)} is deferred even while it does not use the text"
        yield from changes.objections(changes.deferred(rewrite.context.module, reader), why)


CHECK = Check(CAUSE, find)
