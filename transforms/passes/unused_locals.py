"""A local goes if only migrated blocks read it, and their new code does not."""

from __future__ import annotations

from contextlib import suppress

from codemod.analysis.dependencies.graph import all_references
from codemod.analysis.module import is_override
from codemod.archived import TEMPLATE_CLOUDINIT
from codemod.engine.changes import Changes
from codemod.engine.edits import Span
from codemod.engine.kinds import Batch, Pass, Rewrite
from codemod.hcl.nodes import Attribute, Conditional, Ref, owner
from codemod.hcl.scan import HclError


def remove_unused(batch: Batch, changes: Changes) -> None:
    pending = [(batch.after.modules[r.context.module.path], *found) for r in batch.rewrites for found in _not_copied(r)]
    # Another pass writes these into a depends_on.
    awaited = {(c.module.path, a) for _, c, fix in batch.rewrites for wait in fix.waits for a in wait.dependencies}
    gone: set[Attribute] = set()
    for module, ref, is_template in pending:
        for item in module.local(ref.address[-1]) if (module.path, ref.address) not in awaited else ():
            if item not in gone and (is_template or not _may_reject_input(item)) and _is_unused(batch, item, gone):
                gone.add(item)
                changes.remove(item)
                pending += [(module, inner, is_template) for inner in item.references if inner.root == "local"]


def _not_copied(rewrite: Rewrite) -> list[tuple[Ref, bool]]:
    """A block's references to locals that its new code may lack, each with whether it stood in the template."""
    references = [ref for ref in rewrite.context.target.inputs if ref.root == "local"]
    if not references or rewrite.context.target.kind == TEMPLATE_CLOUDINIT:
        return []
    spans = [piece for edit in rewrite.fix.edits for piece in edit.pieces if isinstance(piece, Span)]
    lacking = (r for r in references if not any(s.source is r.source and s.start <= r.start < s.end for s in spans))
    return [(ref, owner(ref).name == "template") for ref in lacking]


def _may_reject_input(item: Attribute) -> bool:
    """Whether a local may fail on purpose. Before validation blocks, that was the way to reject an input."""
    return any(isinstance(node, Conditional) for node in item.walk())


def _is_unused(batch: Batch, item: Attribute, gone: set[Attribute]) -> bool:
    holders = batch.after.modules_holding(item.source)
    if is_override(item) or not batch.scope.may_write(item.source.path):
        return False
    with suppress(HclError):  # unreadable code may use it
        consumers = (owner(ref) for module in holders for ref in all_references(module, ("local", item.name)))
        return all(not m.folder.errors and m.local(item.name) == [item] for m in holders) and gone.issuperset(consumers)
    return False


PASS = Pass(remove_unused)
