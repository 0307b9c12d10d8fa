"""The provider dropped the sensitive mark and a function keeps it. These edits keep the plan working."""

from __future__ import annotations

from collections.abc import Sequence

from codemod.analysis.compatibility import versions
from codemod.analysis.expressions.secrets import Mark, mark_of, may_be_secret
from codemod.engine.context import Context
from codemod.engine.edits import Code
from codemod.engine.facts import SensitiveResult
from codemod.engine.fix import Fix
from codemod.hcl.nodes import Node
from codemod.transforms.shared.copier import call
from codemod.transforms.shared.sensitive.new_marks import NewMarks, place_of, runs_at_least

_TAKES_A_SENSITIVE_PATH = (1, 9, 0)  # templatefile


def follow(fix: Fix, marks: NewMarks) -> None:
    """Stores where the result is now sensitive, for the checks and for the pass that edits outputs."""
    if not fix.is_wrapped_in_nonsensitive and marks.sinks:
        fix.sensitive_result = SensitiveResult(
            marks.mark, marks.sinks, marks.in_state, marks.root_outputs, marks.outputs_to_mark, marks.rejected_by
        )


def plain_result(context: Context, fix: Fix, marks: NewMarks, result: Code) -> Code:
    """Drops the mark as the provider did, where neither a marked output nor a plain one would suit every use."""
    if (reason := _reason_to_unmark(context, fix, marks)) is None:
        return result
    fix.is_wrapped_in_nonsensitive = True
    fix.note("T921", f"its result stays unmarked, since {reason}")
    return _unmarked(fix, result)


def _reason_to_unmark(context: Context, fix: Fix, marks: NewMarks) -> str | None:
    if output := marks.stays_unmarked_for:
        return f"marking {context.describe(output.block)} would mark its other parts for callers"
    if marks.rejected_by is None or marks.mark is not Mark.SENSITIVE:
        return None
    from codemod.transforms.shared.sensitive.secret_keys import may_show_a_secret

    if may_show_a_secret(context, fix, marks.rejecting):
        return None
    return f"{place_of(context, marks.rejected_by)} rejects a mark, and no secret is in an address"


def plain_path(context: Context, fix: Fix, paths: Sequence[Node], path: Code) -> Code:
    """`file` always took a sensitive path, but `templatefile` used to panic."""
    is_secret = any(may_be_secret(node, context.module) for node in paths)
    return _unmarked(fix, path) if is_secret and not runs_at_least(context, _TAKES_A_SENSITIVE_PATH) else path


def templatestring_call(context: Context, text: Code, variables: Code) -> Code:
    """OpenTofu's templatestring fails on a map that is marked as a whole, so that mark moves to the result."""
    mark = mark_of(context.target.get("vars"), context.module, members=False)
    if mark is Mark.PLAIN or (mark is Mark.UNKNOWN and not versions.runs_on_opentofu(context.module)):
        return call("templatestring", text, variables)
    result = call("templatestring", text, call("nonsensitive", variables))
    return call("sensitive", result) if mark is Mark.SENSITIVE else result


def _unmarked(fix: Fix, code: Code) -> Code:
    fix.require(versions.NONSENSITIVE, "nonsensitive")
    return call("nonsensitive", call("sensitive", code))  # before 1.7 it needs a mark
