"""A template that calls uuid(), bcrypt() or timestamp(), which the provider ran in the plan and not during apply."""

from __future__ import annotations

import os

from codemod.analysis.dependencies.flow import Flow
from codemod.analysis.expressions.functions import IMPURE, KEEPS_CHANGE
from codemod.analysis.expressions.values import is_call, origins
from codemod.analysis.files.paths import places
from codemod.analysis.module import Module
from codemod.analysis.providers import template_blocks
from codemod.archived import TEMPLATE_DIR, TEMPLATE_FILE
from codemod.engine.context import Context
from codemod.engine.fix import Fix, Refusal
from codemod.hcl.nodes import Block, Call, Node, Ref
from codemod.hcl.template import Tag, Template, unwrap
from codemod.transforms.shared.text.shown_values import Term, shown_numbers


def check_impure_call(context: Context, fix: Fix, call: Call, what: str) -> None:
    if call.name not in IMPURE:
        return
    subject = f"{call.name}() in {what}"
    if context.target.kind == TEMPLATE_DIR:
        raise Refusal("T303", f"{subject} ran once, and local_file would run it in every apply")
    is_cut = call.name == "timestamp" and not isinstance(call.parent, Tag)  # a date stayed the same for long
    if is_cut or _is_needed_in_the_plan(context):
        fix.assume("T303", f"the result may be unknown in every plan: the provider ran {subject} at once")
    if call.source.path and _may_be_rendered_twice(context, call.source.path):
        if _repeats_its_vars(context):
            raise Refusal("T303", f"its instances get the same vars, and Terraform then fails on {subject}")
        fix.assume("T303", f"no two renderings get the same vars: Terraform then fails on {subject}")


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


def _may_be_rendered_twice(context: Context, path: str) -> bool:
    """Terraform requires that templatefile give the same result for the same arguments throughout a run."""
    module, target = context.module, context.target
    if target.is_multiple and not any(_names_the_instance(entry.value) for entry in target.var_entries):
        return True
    calls_under_one_root = (
        sum(root in call.caller.lineage for call in member.callers)
        for member in module.lineage
        for root in module.roots
    )
    if module.may_be_called_with_count or max(calls_under_one_root) > 1 or _has_several_renderers(module, path):
        return True
    return sum(file.text.count(os.path.basename(path)) for file in module.files) > 1


def _repeats_its_vars(context: Context) -> bool:
    count, inputs = context.target.get("count"), context.target.inputs
    is_repeated = count is not None and any(
        number > 1 for number in shown_numbers(Term(count, context.module), context)
    )
    return is_repeated and not any(ref.root == "count" for ref in inputs)


def _names_the_instance(value: Node) -> bool:
    parts = [tag.expression for tag in value.tags if tag.parent is value] if isinstance(value, Template) else [value]
    return any(part is not None and part.text in ("count.index", "each.key") for part in parts)


def _has_several_renderers(module: Module, path: str) -> bool:
    """Whether one run of Terraform that includes the module may render the file for more than one block."""
    return any(
        sum(_may_render(block, member, path) for member in root.tree for block in template_blocks(member)) > 1
        for root in module.roots
    )


def _may_render(block: Block, module: Module, path: str) -> bool:
    template = block.get("template")
    for node, scope, _ in origins(template, module, inputs=True) if template else ():
        if is_call(node, "file"):
            found = places(node.children[0], scope, os.path.isfile)
            if path in map(os.path.realpath, found.named + found.matching):
                return True
    return False
