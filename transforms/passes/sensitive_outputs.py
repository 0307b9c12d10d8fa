"""Adds `sensitive = true` to the outputs of root modules that now get a sensitive value."""

from __future__ import annotations

from codemod.analysis.expressions.secrets import Sensitivity
from codemod.analysis.module import Module
from codemod.engine.changes import Changes
from codemod.engine.edits import Edit
from codemod.engine.kinds import Batch, Pass
from codemod.hcl.nodes import Address
from codemod.results import Finding

_NOW_SENSITIVE = "it gains `sensitive = true`, since its template has a var that is, or may be, sensitive"
_TO_AVOID = (
    ". A remote module that is not downloaded may be the only reason: to avoid this, run `terraform get` in the root "
    "module before you migrate"
)


def declare_sensitive_outputs(batch: Batch, changes: Changes) -> None:
    results = [fix.sensitive_result for _, _, fix in batch.rewrites if fix.sensitive_result]
    outputs: dict[tuple[Module, Address], set[Sensitivity]] = {}
    for result in results:
        for sink in result.outputs_to_declare:
            outputs.setdefault((sink.module, sink.block.address), set()).add(result.sensitivity)
    for (old, address), reasons in outputs.items():
        module = batch.after.modules[old.path]
        if batch.scope.is_in_another_repository(module.path):
            pass  # the note tells its owner, whose plan fails until the output has `sensitive = true`
        elif stated := module.argument(address, "sensitive"):
            changes.edits.append(Edit.replacing(stated, "true"))
        else:
            changes.append(module.definitions(address)[0], "sensitive = true")
        block = old.definitions(address)[0]
        message = (
            _NOW_SENSITIVE
            if Sensitivity.SENSITIVE in reasons or not _lacks_a_download(old)
            else _NOW_SENSITIVE + _TO_AVOID
        )
        changes.findings.append(
            Finding(
                "T905.sensitive-output",
                "note",
                block.source.path,
                block.source.line(block.start),
                message,
                ".".join(address),
            )
        )


def _lacks_a_download(module: Module) -> bool:
    from codemod.analysis import uninspected

    return any(map(uninspected.under, module.roots))


PASS = Pass(declare_sensitive_outputs)
