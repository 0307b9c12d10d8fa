"""Marks the outputs of root modules that now get a sensitive value."""

from __future__ import annotations

from codemod.analysis.expressions.secrets import Mark
from codemod.analysis.module import Module
from codemod.engine.changes import Changes
from codemod.engine.edits import Edit
from codemod.engine.kinds import Batch, Explanation, Pass
from codemod.hcl.nodes import Address
from codemod.results import Finding

T905 = Explanation(
    "T905",
    "An output is now sensitive",
    "Read it with `terraform output NAME` where you need the text.",
    "The provider's result was never sensitive, even with sensitive vars. A function's is, and a root module's "
    "output that gets such a value must say so.",
    "sensitive = true",
    "Nothing: the value is the same. If a var comes from a remote module, run `terraform get` before you migrate, so "
    "that codemod can see whether it is sensitive.",
)
_MARKED = "it gains `sensitive = true`, since it may hold a secret that the provider used to pass on as plain text"
_TO_AVOID = (
    ". A remote module that is not downloaded may be the only reason: to avoid this, run `terraform get` in the root "
    "module before you migrate"
)


def mark_outputs(batch: Batch, changes: Changes) -> None:
    results = [fix.sensitive_result for _, _, fix in batch.rewrites if fix.sensitive_result]
    marks: dict[tuple[Module, Address], set[Mark]] = {}
    for result in results:
        for sink in result.outputs_to_mark:
            marks.setdefault((sink.module, sink.block.address), set()).add(result.mark)
    for (old, address), reasons in marks.items():
        module = batch.after.modules[old.path]
        if batch.scope.is_in_another_repository(module.path):
            pass  # the note tells its owner, whose plan fails until the output is marked
        elif stated := module.argument(address, "sensitive"):
            changes.edits.append(Edit.replacing(stated, "true"))
        else:
            changes.append(module.definitions(address)[0], "sensitive = true")
        block = old.definitions(address)[0]
        message = _MARKED if Mark.SENSITIVE in reasons or not _lacks_a_download(old) else _MARKED + _TO_AVOID
        changes.findings.append(
            Finding("T905", "note", block.source.path, block.source.line(block.start), message, ".".join(address))
        )


def _lacks_a_download(module: Module) -> bool:
    from codemod.analysis import uninspected

    return any(map(uninspected.under, module.roots))


PASS = Pass(mark_outputs)
