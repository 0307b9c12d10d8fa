"""A template that calls uuid(), bcrypt() or timestamp(), which the provider ran in the plan and not during apply."""

from __future__ import annotations

from codemod.analysis.dependencies.flow import Flow
from codemod.analysis.expressions.functions import IMPURE, KEEPS_CHANGE
from codemod.archived import TEMPLATE_DIR, TEMPLATE_FILE
from codemod.engine.context import Context
from codemod.engine.fix import Fix, Refusal
from codemod.hcl.nodes import Call, Ref
from codemod.hcl.template import Tag, unwrap


def check_impure_call(context: Context, fix: Fix, call: Call, what: str) -> None:
    if call.name not in IMPURE:
        return
    subject = f"{call.name}() in {what}"
    if context.target.kind == TEMPLATE_DIR:
        raise Refusal("T303.impure-function", f"{subject} ran once, and local_file would run it in every apply")
    is_cut = call.name == "timestamp" and not isinstance(call.parent, Tag)  # a date stayed the same for long
    if is_cut or _is_needed_in_the_plan(context):
        fix.assume(
            "T303.impure-function",
            f"the result may be unknown in every plan: the provider ran {subject} during the plan",
        )
    if call.source.path:  # Terraform fails if templatefile gives two results for the same arguments in one run
        fix.needs_unique_vars = True


def _is_needed_in_the_plan(context: Context) -> bool:
    flow = Flow(secret=False)
    for name in ("rendered", "id"):
        for sink in flow.from_attribute(context.module, context.target.address, name):
            if sink.whole and (sink.attribute.name in ("count", "for_each") or sink.block.type == "provider"):
                return True
    return any(call.name not in KEEPS_CHANGE and not _counts_instances(call) for call, _ in flow.calls)


def _counts_instances(call: Call) -> bool:
    argument = unwrap(call.children[0])
    is_list = isinstance(argument, Ref) and argument.is_whole_or_splat
    return call.name == "length" and is_list and TEMPLATE_FILE in argument.text
