"""The provider dropped the sensitive mark and a function keeps it. These edits keep the plan working."""

from __future__ import annotations

from collections.abc import Sequence

from codemod.analysis import versions
from codemod.analysis.secrets import Mark, mark_of, may_be_secret
from codemod.analysis.workspace import Workspace
from codemod.engine.changes import Changes
from codemod.engine.draft import Draft
from codemod.engine.edits import Code, Edit
from codemod.hcl.nodes import Node
from codemod.results import Finding
from codemod.transforms.checks import sensitive_checks
from codemod.transforms.template.copier import call
from codemod.transforms.template.new_marks import new_marks, runs_at_least

_TAKES_A_SENSITIVE_PATH = (1, 9, 0)  # templatefile


def follow(draft: Draft, attributes: Sequence[str]) -> None:
    marks = new_marks(draft, attributes)
    if marks.stays_unmarked_for:
        return
    sensitive_checks.check_mark_is_accepted(draft, marks)
    sensitive_checks.check_mark_replaces_nothing(draft, marks)
    sensitive_checks.note_unknown_mark(draft, marks)
    sensitive_checks.note_unread_module(draft, marks)
    sensitive_checks.note_callers_elsewhere(draft, marks)
    draft.secret_outputs += [(sink.module, sink.block.address) for sink in marks.outputs_to_mark]


def plain_result(draft: Draft, attributes: Sequence[str], result: Code) -> Code:
    """Drops the mark as the provider did, where neither a marked output nor a plain one would suit every use."""
    output = new_marks(draft, attributes).stays_unmarked_for
    if output is None:
        return result
    name = f"{'.'.join(output.block.address)} at {draft.place(output.block)}"
    draft.note("T921", f"its result stays unmarked, since marking {name} would mark its other parts for callers")
    return _unmarked(draft, result)


def plain_path(draft: Draft, paths: Sequence[Node], path: Code) -> Code:
    """`file` always took a sensitive path, but `templatefile` used to panic."""
    is_secret = any(may_be_secret(node, draft.module) for node in paths)
    return _unmarked(draft, path) if is_secret and not runs_at_least(draft, _TAKES_A_SENSITIVE_PATH) else path


def templatestring_call(draft: Draft, text: Code, variables: Code) -> Code:
    """OpenTofu's templatestring fails on a map that is marked as a whole, so that mark moves to the result."""
    mark = mark_of(draft.target.get("vars"), draft.module, members=False)
    if mark is Mark.PLAIN or (mark is Mark.UNKNOWN and not versions.runs_on_opentofu(draft.module)):
        return call("templatestring", text, variables)
    result = call("templatestring", text, call("nonsensitive", variables))
    return call("sensitive", result) if mark is Mark.SENSITIVE else result


def _unmarked(draft: Draft, code: Code) -> Code:
    draft.require(versions.NONSENSITIVE, "nonsensitive")
    return call("nonsensitive", call("sensitive", code))  # before 1.7 it needs a mark


def mark_outputs(workspace: Workspace, drafts: list[Draft], changes: Changes) -> None:
    for old, address in dict.fromkeys(output for draft in drafts for output in draft.secret_outputs):
        module = workspace.modules[old.path]
        if stated := module.argument(address, "sensitive"):
            changes.edits.append(Edit.replacing(stated, "true"))
        else:
            changes.append(module.definitions(address)[0], "sensitive = true")
        block = old.definitions(address)[0]
        message = "now marked sensitive, since it may hold a secret that the provider used to unmark"
        changes.findings.append(
            Finding("T905", "note", block.source.path, block.source.line(block.start), message, ".".join(address))
        )
