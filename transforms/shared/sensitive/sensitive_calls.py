"""The calls of sensitive() and nonsensitive() that keep a plan working once a result can be sensitive."""

from __future__ import annotations

from collections.abc import Sequence

from codemod.analysis.compatibility import versions
from codemod.analysis.expressions.secrets import Sensitivity, may_be_secret, sensitivity_of
from codemod.engine.context import Context
from codemod.engine.edits import Code
from codemod.engine.facts import SensitiveResult
from codemod.engine.fix import Fix
from codemod.hcl.nodes import Node
from codemod.transforms.shared.copier import call
from codemod.transforms.shared.sensitive.new_sensitivity import NewSensitivity, place_of, runs_at_least

_TAKES_A_SENSITIVE_PATH = (1, 9, 0)  # templatefile


def follow(fix: Fix, new: NewSensitivity) -> None:
    """Stores where the result is now sensitive, for the checks and for the pass that edits outputs."""
    if not fix.is_wrapped_in_nonsensitive and new.sinks:
        fix.sensitive_result = SensitiveResult(
            new.sensitivity, new.sinks, new.in_state, new.root_outputs, new.outputs_to_declare, new.rejected_by
        )


def plain_result(context: Context, fix: Fix, new: NewSensitivity, result: Code) -> Code:
    """Wraps a result in nonsensitive(), where neither a sensitive output nor a plain one would suit every use."""
    if (reason := _reason_for_nonsensitive(context, fix, new)) is None:
        return result
    fix.is_wrapped_in_nonsensitive = True
    fix.note("T921.nonsensitive", f"its result is wrapped in nonsensitive(), since {reason}")
    return _nonsensitive(fix, result)


def _reason_for_nonsensitive(context: Context, fix: Fix, new: NewSensitivity) -> str | None:
    if output := new.partly_sensitive_output:
        return f"`sensitive = true` on {context.describe(output.block)} would also hide its other parts from callers"
    if new.rejected_by is None or new.sensitivity is not Sensitivity.SENSITIVE:
        return None
    from codemod.transforms.shared.sensitive.secret_keys import may_show_a_secret

    if may_show_a_secret(context, fix, new.rejecting):
        return None
    return f"{place_of(context, new.rejected_by)} rejects a sensitive value, and the keys hold no secret"


def plain_path(context: Context, fix: Fix, paths: Sequence[Node], path: Code) -> Code:
    """Wraps a sensitive path in nonsensitive(). `file` always took one, but `templatefile` used to panic."""
    is_secret = any(may_be_secret(node, context.module) for node in paths)
    return _nonsensitive(fix, path) if is_secret and not runs_at_least(context, _TAKES_A_SENSITIVE_PATH) else path


def templatestring_call(context: Context, text: Code, variables: Code) -> Code:
    """A call of templatestring. OpenTofu's fails on a wholly sensitive map, so the result is made sensitive instead."""
    sensitivity = sensitivity_of(context.target.get("vars"), context.module, members=False)
    if sensitivity is Sensitivity.PLAIN or (
        sensitivity is Sensitivity.UNKNOWN and not versions.runs_on_opentofu(context.module)
    ):
        return call("templatestring", text, variables)
    result = call("templatestring", text, call("nonsensitive", variables))
    return call("sensitive", result) if sensitivity is Sensitivity.SENSITIVE else result


def _nonsensitive(fix: Fix, code: Code) -> Code:
    fix.require(versions.NONSENSITIVE, "nonsensitive")
    return call("nonsensitive", call("sensitive", code))  # before 1.7 a plain value fails
