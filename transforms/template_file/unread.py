"""A block that nothing reads goes whole, unless it may be there to fail the plan, or for code that is not here."""

from __future__ import annotations

import os

from codemod.analysis.expressions.values import is_call
from codemod.analysis.files.paths import places
from codemod.engine.context import Context
from codemod.engine.edits import Edit
from codemod.engine.fix import Fix
from codemod.engine.target import Target
from codemod.hcl.layout import all_comments
from codemod.hcl.nodes import Call, Conditional, Node, Traversal
from codemod.hcl.template import Tag, unwrap


def removal(context: Context, rewritten: Fix) -> Fix | None:
    if rewritten.file_reads:  # its template may test that a file exists
        return None
    if context.language.is_0_11 is not False:  # its spelling may be what tells the next run so
        return None
    if not all(not target.references and _is_idle(target) for target in context.group.targets):
        return None
    fix, block = Fix(), context.target.block
    fix.has_replacement = False
    if any(all_comments(block.text)):  # an edit of a whole block leaves them, each on its own line
        source = block.source
        end = block.end + len(source.newline) if source.text.startswith(source.newline, block.end) else block.end
        fix.edits.append(Edit(source, block.start, end, is_block=True))
    else:
        fix.removed.append(block)
    fix.removed += context.target.needless_moves
    return fix


def _is_idle(target: Target) -> bool:
    block, template = target.block, target.get("template")
    if block.type != "data" or target.overrides or block.source.path.endswith(".json") or template is None:
        return False
    if target.items.keys() - {"template", "vars"} or not _module_has_consumers(target):
        return False
    template = unwrap(template)
    if is_call(template, "file"):
        template = template.children[0]
        found = places(template, target.module, os.path.isfile)
        if not found.complete or not found.named or template.mentions("var."):  # else it may test that a file exists
            return False
    return not any(_may_be_a_test(node) for part in (template, target.get("vars")) if part for node in part.walk())


def _module_has_consumers(target: Target) -> bool:
    """Whether the module has blocks that could read one. If not, it is a fragment to be joined with other code."""
    return any(block.type in ("resource", "module", "output") for file in target.module.files for block in file.blocks)


def _may_be_a_test(node: Node) -> bool:
    """Whether an expression may fail on purpose. Before validation blocks, that was the way to reject an input."""
    if isinstance(node, Traversal):
        return any(step.kind != "attribute" for step in node.steps)
    return isinstance(node, Call | Conditional) or (isinstance(node, Tag) and node.kind != "value")
