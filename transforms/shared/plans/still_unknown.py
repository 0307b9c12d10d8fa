"""Keeps a local unknown for as long as the block was, where no depends_on can make its consumers wait.

`can(x)` is unknown while any part of x is, and true otherwise. So it never waits when the old block did not.
"""

from __future__ import annotations

from codemod.analysis.dependencies import graph
from codemod.analysis.dependencies.unknowns import Reach
from codemod.archived import TEMPLATE_DIR
from codemod.engine.context import Context
from codemod.engine.edits import Code
from codemod.engine.fix import Fix
from codemod.hcl.nodes import Address, Item, Ref
from codemod.hcl.template import Tag, Template

COMMENT = "can() keeps this unknown until its argument is applied, so that readers wait."
_CAN = (0, 12, 20)


def awaited_values(context: Context, reach: Reach, deferring: list[Ref], unseen: list[Ref]) -> list[Address]:
    """What to give to `can`. `unseen` are the references whose values do not reach the result."""
    if not reach.is_only_text or context.forbidden(_CAN):
        return []
    references = [(ref, ref.names) for ref in unseen if ref not in deferring and _is_plain_var(ref)]
    if reach.leaves_repository:
        references += [(ref, ref.address) for ref in _known_too_early(context, deferring, unseen)]
    elif not references or not (reach.consumers or reach.file_calls):
        return []
    return list(dict.fromkeys(value for ref, value in references if graph.waits_for_a_resource(context.module, ref)))


def _known_too_early(context: Context, deferring: list[Ref], unseen: list[Ref]) -> list[Ref]:
    """The references that deferred the block, and of which the result takes nothing that is computed."""
    module = context.module
    shown = [ref for ref in deferring if ref not in unseen and not graph.is_listed(ref)]
    computed = {ref.address for ref in shown if graph.is_computed(ref, module)}
    known = (ref for ref in deferring if ref not in shown or graph.is_configured(ref, module))
    # The files of a template_dir are new in the first plan, where the text must stay known.
    return [ref for ref in known if ref.address not in computed and ref.root != TEMPLATE_DIR]


def _is_plain_var(ref: Ref) -> bool:
    """Whether a var was unknown exactly while this was, in every instance. No rule renames what it names."""
    holder = next(node for node in ref.ancestors() if not isinstance(node, Template | Tag))
    is_renamed = any(name.startswith("template_") for name in ref.address[:2])
    return isinstance(holder, Item) and len(ref.names) == len(ref.steps) + 1 and not is_renamed


def until_known(context: Context, fix: Fix, awaited: list[Address], value: Code) -> Code:
    """The instances stay known, as the block's were."""
    fix.require(_CAN, "can")
    test = " && ".join(f"can({'.'.join(address)})" for address in awaited)
    if context.target.get("for_each"):
        return ["{\nfor key, text in ", *value, f" :\nkey => {test} ? text : null\n}}"]
    if context.target.is_multiple:
        return ["[\nfor text in ", *value, f" :\n{test} ? text : null\n]"]
    return [f"{test} ? (\n", *value, "\n) : null"]
