"""Marks the outputs of root modules that now get a sensitive value."""

from __future__ import annotations

from codemod.engine.changes import Changes
from codemod.engine.edits import Edit
from codemod.engine.kinds import Batch, Explanation, Pass
from codemod.results import Finding

T905 = Explanation(
    "T905",
    "An output is now sensitive",
    "Read it with `terraform output NAME` where you need the text.",
    "The provider dropped the sensitive mark of its vars. A function keeps it, and a root output that gets a "
    "secret must say so.",
    "sensitive = true",
    "Nothing. The value is the same.",
)


def mark_outputs(batch: Batch, changes: Changes) -> None:
    results = filter(None, (fix.sensitive_result for _, _, fix in batch.rewrites))
    outputs = ((sink.module, sink.block.address) for result in results for sink in result.outputs_to_mark)
    for old, address in dict.fromkeys(outputs):
        module = batch.after.modules[old.path]
        if batch.scope.is_in_another_repository(module.path):
            pass  # the note tells its owner, whose plan fails until the output is marked
        elif stated := module.argument(address, "sensitive"):
            changes.edits.append(Edit.replacing(stated, "true"))
        else:
            changes.append(module.definitions(address)[0], "sensitive = true")
        block = old.definitions(address)[0]
        message = "now marked sensitive, since it may hold a secret that the provider used to unmark"
        changes.findings.append(
            Finding("T905", "note", block.source.path, block.source.line(block.start), message, ".".join(address))
        )


PASS = Pass(mark_outputs)
