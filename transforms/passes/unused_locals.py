"""A local that only held a template goes, once its expression stands in the new code."""

from __future__ import annotations

from contextlib import suppress

from codemod.analysis.dependencies.graph import all_references
from codemod.analysis.module import is_override
from codemod.engine.changes import Changes
from codemod.engine.kinds import Batch, Pass
from codemod.hcl.nodes import Attribute, owner
from codemod.hcl.scan import HclError


def remove_unused(batch: Batch, changes: Changes) -> None:
    modules = ((batch.after.modules[c.module.path], name) for _, c, fix in batch.rewrites for name in fix.copied_locals)
    copied = dict.fromkeys(item for module, name in modules for item in module.local(name))
    gone: set[Attribute] = set()
    while unused := [item for item in copied if item not in gone and _is_unused(batch, item, gone)]:
        gone.update(unused)
        for item in unused:
            changes.remove(item)


def _is_unused(batch: Batch, item: Attribute, gone: set[Attribute]) -> bool:
    holders = batch.after.modules_holding(item.source)
    if is_override(item) or not batch.scope.may_write(item.source.path):
        return False
    with suppress(HclError):  # unreadable code may use it
        readers = (owner(ref) for module in holders for ref in all_references(module, ("local", item.name)))
        return all(not m.folder.errors and m.local(item.name) == [item] for m in holders) and gone.issuperset(readers)
    return False


PASS = Pass(remove_unused)
